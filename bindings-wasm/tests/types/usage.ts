// tsc checks this against the built declarations. It is never run.

import { createFetch, fetch, Hedge, Policy, RateLimit, retry, transient } from "relance";
import { virtualTime } from "relance/testing";

type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function is<Expected>(): <Actual>(
  actual: Actual,
  ...proof: Same<Actual, Expected> extends true ? [] : [never]
) => void;
declare function job(id: number): Promise<{ done: boolean }>;

is<Promise<number>>()(retry(({ attempt }) => attempt));
is<Promise<{ done: boolean }>>()(retry(() => job(1), { until: (result) => result.done }));
is<Promise<number | null>>()(
  retry(async () => 1 + 1, { fallback: () => null, retryOn: transient }),
);
is<Promise<string>>()(new Policy({ retryOn: [TypeError] }).run(async () => String(1)));
is<Promise<string | null>>()(new Policy({ fallback: () => null }).run(() => String(1)));
is<Promise<string>>()(retry(() => String(1), new Policy()));
is<Promise<{ done: boolean }>>()(new Policy().wrap(job)(1));
is<number[]>()(virtualTime().sleeps);

export const dropIn: typeof globalThis.fetch = fetch;
createFetch({ fetch: globalThis.fetch, policy: new Policy(), until: (response) => response.ok });
fetch("/", { retry: { idempotent: true } });
fetch("/", { retry: new Policy() });
createFetch({
  rateLimit: [new RateLimit(), new RateLimit({ limit: 9, cost: (url: string) => url.length })],
  hedge: new Hedge(),
  classify: () => "transient",
  onEvent: ({ kind, queuedMs }) => kind === "queued" && queuedMs,
});

// @ts-expect-error a misspelt setting
retry(() => 1, { atempts: 3 });
// @ts-expect-error `until` gets the operation's result
retry(() => job(1), { until: (result) => result.finished });
// @ts-expect-error a wrong argument
new Policy().wrap(job)("one");
// @ts-expect-error the policy polls for another type
new Policy({ until: (result: { done: boolean }) => result.done }).run(() => 1);
// @ts-expect-error the check itself can fail
is<Promise<string>>()(retry(() => 1));
