import assert from "node:assert/strict";
import { test } from "node:test";
import { Breaker, Budget, Bulkhead, createFetch, Hedge, Policy, RateLimit } from "relance";
import { startFaultServer } from "./fault-server.js";
import { eventually, seeded, timers } from "./helpers.js";

const server = await startFaultServer();

test("every guard at once, under an outer policy and random aborts, gives everything back", async () => {
  const steps = [
    { times: 12, size: 5000 },
    { times: 2, status: 503, size: 100_000 },
    { times: 2, delay_ms: 150, size: 5000 },
    { status: 429 },
    { fault: "reset" },
  ];
  const { url, record } = await server.script(steps, { seed: 3, brief: true });
  const bulkhead = new Bulkhead(8, { queue: 200 });
  const rateLimit = [new RateLimit({ limit: 2000 }), new RateLimit({ limit: 1e5, cost: () => 10 })];
  const inner = new Policy({
    ...{ bulkhead, rateLimit, hedge: new Hedge({ afterMs: 30 }), budget: new Budget() },
    breaker: new Breaker({ failureRate: 1 }),
    attempts: 12,
    delayMs: 1,
  });
  const client = createFetch({ policy: inner, resume: true });
  const outer = new Policy({ deadlineMs: 120_000, delayMs: 1 });
  const before = timers();
  const draw = seeded(17);

  const load = async ({ signal }) => (await (await client(url, { signal })).text()).length;
  const outcomes = await Promise.all(
    Array.from({ length: 80 }, async () => {
      const controller = new AbortController();
      const timer = draw() < 0.3 && setTimeout(() => controller.abort("enough"), draw() * 60);
      const outcome = await outer.run(load, { signal: controller.signal }).catch((error) => error);
      clearTimeout(timer);
      return outcome;
    }),
  );

  assert.deepEqual(new Set(outcomes), new Set([5000, "enough"]));
  assert.ok(inner.stats().retries > 0 && inner.stats().queuedMs > 0);
  const held = [bulkhead.inFlight, bulkhead.waiting, ...rateLimit.map(({ waiting }) => waiting)];
  assert.deepEqual(held, [0, 0, 0, 0]);
  await eventually(async () => (await record()).open_requests === 0);
  await eventually(() => timers() <= before);
});
