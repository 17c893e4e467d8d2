// Each function sets one subject up, and returns the call to time, which is given a running index.

import * as cockatiel from "cockatiel";
import fetchRetry from "fetch-retry";
import ky from "ky";
import pLimit from "p-limit";
import pRetry from "p-retry";
import pThrottle from "p-throttle";
import pTimeout from "p-timeout";
import { Breaker, Budget, Bulkhead, createFetch, Hedge, Policy, RateLimit, retry } from "relance";
import * as fallback from "relance/no-wasm";

const work = async () => 1;
const URL_TEXT = "http://127.0.0.1/items";
const ok = new Response(null, { status: 200 });
const stub = async () => ok;
const reset = Object.assign(new Error("reset"), { code: "ECONNRESET" });
const post = { method: "POST", headers: { "content-type": "application/json" }, body: "{}" };
const { signal } = new AbortController();

const theirRetry = (maxAttempts = 3) =>
  cockatiel.retry(cockatiel.handleAll, {
    maxAttempts,
    backoff: new cockatiel.ExponentialBackoff(),
  });
const running = (policy, options) => () => policy.run(work, options);
const executing = (...policies) => {
  const policy = policies.length > 1 ? cockatiel.wrap(...policies) : policies[0];
  return () => policy.execute(work);
};
const calling = (client, init) => () => client(URL_TEXT, init);

/** Real timers would be all that is measured. */
function withoutSleep() {
  globalThis.setTimeout = (wake) => queueMicrotask(wake);
}

function failingTwice() {
  let calls = 0;
  return async () => {
    if (++calls % 3) throw reset;
  };
}

function throttlingOnce(headers) {
  const throttled = new Response(null, { status: 429, headers });
  let calls = 0;
  return async () => (++calls % 2 ? throttled : ok);
}

const works = [work, async () => "a", async () => [1], async () => ({}), async () => null];
const shapes = [
  { attempts: 3 },
  { delayMs: 9 },
  { jitter: "none" },
  { name: "a" },
  { attempts: 2, maxDelayMs: 900 },
];
const theirShapes = [
  { retries: 3 },
  { minTimeout: 9 },
  { randomize: false },
  { unref: false },
  { retries: 2, maxTimeout: 900 },
];

/** Calls healthy origins while `count` others have been failing. */
async function degraded(count) {
  withoutSleep();
  const down = new Response(null, { status: 503 });
  let response = down;
  const client = createFetch({ fetch: async () => response, delayMs: 0, attempts: 2 });
  for (let index = 0; index < count; index++) await client(`http://down-${index}.test/`);
  response = ok;
  const urls = Array.from({ length: count }, (_, index) => `http://up-${index}.test/items`);
  let turn = 0;
  return () => client(urls[turn++ % count]);
}

const wide = (size, call) => () => Promise.all(Array.from({ length: size }, call));

export const CASES = [
  {
    path: "`policy.run`, success",
    ours: () => running(new Policy()),
    rivals: { cockatiel: { setUp: () => executing(theirRetry()) } },
  },
  {
    path: "`retry` with inline options, success",
    ours: () => () => retry(work, { attempts: 5, delayMs: 200 }),
    rivals: {
      "p-retry": { setUp: () => () => pRetry(work, { retries: 4, minTimeout: 200 }) },
    },
  },
  {
    path: "`fetch` over a stub, success",
    bare: () => calling(stub),
    ours: () => calling(createFetch({ fetch: stub })),
    rivals: {
      "fetch-retry": { setUp: () => calling(fetchRetry(stub)) },
      ky: { setUp: () => calling(ky.create({ fetch: stub })) },
    },
  },
  {
    path: "`fetch` of a POST with headers",
    bare: () => calling(stub, post),
    ours: () => calling(createFetch({ fetch: stub }), post),
    rivals: { "fetch-retry": { setUp: () => calling(fetchRetry(stub), post) } },
  },
  {
    path: "5 functions and 5 policies at one site",
    bare: () => (index) => works[index % 5](),
    ours() {
      const policies = shapes.map((options) => new Policy(options));
      return (index) => policies[index % 5].run(works[index % 5]);
    },
    rivals: {
      cockatiel: {
        setUp() {
          const policies = shapes.map((_, index) => theirRetry(index));
          return (index) => policies[index % 5].execute(works[index % 5]);
        },
      },
    },
  },
  {
    path: "5 shapes of inline options at one site",
    bare: () => (index) => works[index % 5](),
    ours: () => (index) => retry(works[index % 5], shapes[index % 5]),
    rivals: {
      "p-retry": { setUp: () => (index) => pRetry(works[index % 5], theirShapes[index % 5]) },
    },
  },
  {
    path: "`wrap` with 8 arguments",
    ours() {
      const wrapped = new Policy().wrap(work);
      return () => wrapped(1, 2, 3, 4, 5, 6, 7, 8);
    },
    rivals: {
      "p-retry": {
        async setUp() {
          const wrapped = (await import("p-retry")).makeRetriable(work);
          return () => wrapped(1, 2, 3, 4, 5, 6, 7, 8);
        },
      },
    },
  },
  {
    path: "Two failures, then success",
    ours() {
      withoutSleep();
      const [policy, operation] = [new Policy(), failingTwice()];
      return () => policy.run(operation);
    },
    rivals: {
      "p-retry": {
        setUp() {
          withoutSleep();
          const operation = failingTwice();
          return () => pRetry(operation);
        },
      },
    },
  },
  {
    path: "A signal",
    ours: () => running(new Policy(), { signal }),
    rivals: {
      // Around p-retry, which by itself lets an attempt run on after the abort.
      "p-timeout": {
        setUp: () => () => pTimeout(pRetry(work, { signal }), { milliseconds: Infinity, signal }),
      },
    },
  },
  {
    path: "A deadline",
    ours: () => running(new Policy({ deadlineMs: 60_000 })),
    rivals: {
      cockatiel: { setUp: () => executing(cockatiel.timeout(60_000, "aggressive"), theirRetry()) },
    },
  },
  {
    path: "A breaker",
    ours: () => running(new Policy({ breaker: new Breaker() })),
    rivals: {
      cockatiel: {
        setUp() {
          const breaker = new cockatiel.SamplingBreaker({ threshold: 0.5, duration: 30_000 });
          const options = { halfOpenAfter: 5000, breaker };
          return executing(theirRetry(), cockatiel.circuitBreaker(cockatiel.handleAll, options));
        },
      },
    },
  },
  {
    path: "A bulkhead",
    ours: () => running(new Policy({ bulkhead: new Bulkhead(10) })),
    rivals: { cockatiel: { setUp: () => executing(theirRetry(), cockatiel.bulkhead(10)) } },
  },
  ...[100, 10_000].map((size) => ({
    path: `A bulkhead, ${size.toLocaleString("en")} calls at once`,
    calls: size,
    bare: () => wide(size, work),
    ours: () => wide(size, running(new Policy({ bulkhead: new Bulkhead(size) }))),
    rivals: {
      cockatiel: { setUp: () => wide(size, executing(theirRetry(), cockatiel.bulkhead(size))) },
    },
  })),
  ...[100, 100_000].map((size) => ({
    path: `A queued bulkhead, ${size.toLocaleString("en")} waiting`,
    calls: size,
    bare: () => wide(size, work),
    ours: () => wide(size, running(new Policy({ bulkhead: new Bulkhead(10, { queue: size }) }))),
    rivals: {
      "p-limit": {
        setUp() {
          const limit = pLimit(10);
          return wide(size, () => limit(work));
        },
      },
    },
  })),
  {
    path: "A free turn of a rate limit",
    ours: () => running(new Policy({ rateLimit: new RateLimit({ limit: 1e12, burst: 1e12 }) })),
    rivals: { "p-throttle": { setUp: () => pThrottle({ limit: 1e12, interval: 1000 })(work) } },
  },
  {
    path: "`fetch` with a rate limit, reading quota headers",
    bare: () => calling(stub),
    ours() {
      const headers = {
        "x-ratelimit-limit": "1000000000",
        "x-ratelimit-remaining": "999999999",
        "x-ratelimit-reset": "1",
      };
      const response = new Response(null, { headers });
      const rateLimit = new RateLimit({ limit: 1e12, burst: 1e12 });
      return calling(createFetch({ fetch: async () => response, rateLimit }));
    },
  },
  {
    path: "A hedge that is not sent",
    ours: () => running(new Policy({ hedge: new Hedge({ afterMs: 60_000 }) })),
  },
  {
    path: "A policy inside another",
    ours() {
      const [outer, inner] = [new Policy(), running(new Policy())];
      return () => outer.run(inner);
    },
    rivals: { cockatiel: { setUp: () => executing(theirRetry(), theirRetry()) } },
  },
  { path: "A budget", ours: () => running(new Policy({ budget: new Budget() })) },
  ...[1, 100_000].map((count) => ({
    path: `\`fetch\` beside ${count.toLocaleString("en")} degraded origin${count > 1 ? "s" : ""}`,
    bare: () => calling(stub),
    ours: () => degraded(count),
  })),
  {
    path: "`fetch` of a 429 with a date, then success",
    bare: () => calling(stub),
    ours() {
      withoutSleep();
      const headers = {
        date: "Sun, 06 Nov 1994 08:49:37 GMT",
        "retry-after": "Sun, 06 Nov 1994 08:49:38 GMT",
      };
      return calling(createFetch({ fetch: throttlingOnce(headers) }));
    },
  },
  {
    path: "Making a policy",
    bare: () => () => ({}),
    ours: () => () => new Policy({ attempts: 5, delayMs: 200 }),
    rivals: { cockatiel: { setUp: () => () => theirRetry(4) } },
  },
  { path: "No wasm: `policy.run`", ours: () => running(new fallback.Policy()) },
  {
    path: "No wasm: inline options",
    ours: () => () => fallback.retry(work, { attempts: 5, delayMs: 200 }),
  },
  {
    path: "No wasm: two failures, then success",
    ours() {
      withoutSleep();
      const [policy, operation] = [new fallback.Policy(), failingTwice()];
      return () => policy.run(operation);
    },
  },
].map((row) => ({ bare: () => work, rivals: {}, calls: 1, ...row }));
