import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import {
  Breaker,
  Budget,
  Bulkhead,
  BulkheadFull,
  CircuitOpen,
  Policy,
  retry,
  retryInfo,
} from "relance";
import { clockFor, deferred, flaky, never, rejection } from "./helpers.js";

function guarded(options) {
  const breaker = new Breaker({ consecutiveFailures: 2, openForMs: 1000, ...options });
  const policy = new Policy({ attempts: 1, breaker });
  const trip = () => Promise.allSettled([policy.run(flaky()), policy.run(flaky())]);
  return { breaker, policy, trip };
}

test("failed retries drain a budget, and successes refill it", async (t) => {
  const clock = clockFor(t);
  const budget = new Budget({ capacity: 10 });
  const policy = new Policy({ budget, delayMs: 1 });
  await rejection(policy.run(flaky()));
  assert.equal(budget.level, 7);
  await policy.run(flaky(0));
  assert.equal(budget.level, 7.1);
  await policy.run(flaky(1));
  assert.equal(budget.level, 9.1);
  clock.restore();
  assert.equal(budget.level, 10);
});

test("a first attempt's success refills a low budget on real time too", async () => {
  const budget = new Budget();
  await rejection(retry(flaky(), { budget, delayMs: 0 }));
  await retry(flaky(0), { budget });
  assert.equal(budget.level, 47.1);
});

test("interleaved budgets keep their own levels", async () => {
  const budgets = [new Budget(), new Budget({ capacity: 20 })];
  await Promise.allSettled(
    budgets.map((budget, index) => retry(flaky(), { budget, delayMs: 1, attempts: 3 + index })),
  );
  assert.deepEqual(
    budgets.map(({ level }) => level),
    [48, 17],
  );
});

test("a retry that is cancelled in flight costs one token, and returns its deposit", async () => {
  const budget = new Budget({ capacity: 4 });
  await rejection(retry(flaky(), { budget, delayMs: 0, attempts: 3 }));
  const controller = new AbortController();
  const inFlight = deferred();
  const operation = ({ attempt }) => (attempt === 1 ? flaky()() : never(inFlight.resolve()));
  const call = retry(operation, { budget, delayMs: 0, signal: controller.signal });
  await inFlight.promise;
  assert.equal(budget.level, 1);
  controller.abort();
  await rejection(call);
  assert.equal(budget.level, 1);
});

test("awaited failures open the breaker, which refuses with the time left", async (t) => {
  clockFor(t);
  const { breaker, policy, trip } = guarded();
  await trip();
  const operation = flaky(0);
  const error = await rejection(policy.run(operation));
  assert.ok(error instanceof CircuitOpen && error.retryAfterMs > 0 && error.retryAfterMs <= 1000);
  assert.deepEqual([breaker.state, operation.calls], ["open", 0]);
  assert.deepEqual([retryInfo(error).attempts, retryInfo(error).reason], [0, "circuit_open"]);
});

test("a retry that the breaker refuses gives up with the real error", async () => {
  const error = await rejection(retry(flaky(), { breaker: guarded().breaker, delayMs: 1 }));
  assert.deepEqual([error.code, retryInfo(error).reason], ["ECONNRESET", "circuit_open"]);
});

test("half open admits only its probes, and reports each change", async (t) => {
  const clock = clockFor(t);
  const states = [];
  const { policy, trip } = guarded({ probes: 2, onChange: (state) => states.push(state) });
  await trip();
  clock.advance(1000);
  const results = await Promise.allSettled([1, 2, 3].map(() => policy.run(() => turn())));
  assert.deepEqual(
    results.map(({ status }) => status),
    ["fulfilled", "fulfilled", "rejected"],
  );
  assert.deepEqual(states, ["open", "half_open", "closed"]);
});

test("a hung probe expires", async (t) => {
  const clock = clockFor(t);
  const { breaker, policy, trip } = guarded({ probeTimeoutMs: 5000 });
  await trip();
  clock.advance(1000);
  policy.run(never);
  await assert.rejects(policy.run(flaky(0)), CircuitOpen);
  clock.advance(5000);
  await policy.run(flaky(0));
  assert.equal(breaker.state, "closed");
});

test("a late success from before it opened is ignored", async (t) => {
  const clock = clockFor(t);
  const { breaker, policy, trip } = guarded();
  const slow = deferred();
  const early = policy.run(() => slow.promise);
  await trip();
  clock.advance(1000);
  policy.run(never);
  slow.resolve();
  await early;
  assert.equal(breaker.state, "half_open");
});

test("permanent errors do not open it, and it can be forced open and reset", async () => {
  const { breaker, policy } = guarded();
  for (let count = 0; count < 3; count++) await rejection(policy.run(flaky(1, TypeError)));
  assert.equal(breaker.state, "closed");
  breaker.forceOpen();
  assert.equal(breaker.state, "forced_open");
  assert.equal(await retry(never, { breaker, fallback: (error) => error.name }), "CircuitOpen");
  breaker.reset();
  assert.equal(await policy.run(flaky(0)), "done");
});

test("an onChange that rejects fails the call, and the probe's place is given back", async (t) => {
  const clock = clockFor(t);
  const onChange = async (state) => assert.notEqual(state, "half_open");
  const { policy, trip } = guarded({ onChange });
  await trip();
  clock.advance(1000);
  await assert.rejects(policy.run(flaky(0)), assert.AssertionError);
  assert.equal(await policy.run(flaky(0)), "done");
});

test("a breaker does not serialise its calls", async () => {
  const { policy } = guarded();
  const all = deferred();
  let running = 0;
  const meet = () => (++running === 50 ? all.resolve() : all.promise);
  await Promise.all(Array.from({ length: 50 }, () => policy.run(meet)));
  assert.equal(running, 50);
});

test("a bulkhead refuses at its limit, and a waiting call holds no slot", async () => {
  const bulkhead = new Bulkhead(2);
  const gate = deferred();
  const held = [1, 2].map(() => retry(() => gate.promise, { bulkhead }));
  await assert.rejects(retry(never, { bulkhead }), BulkheadFull);
  gate.resolve();
  await Promise.all(held);
  const during = [];
  await retry(flaky(1), { bulkhead, delayMs: 0, onRetry: () => during.push(bulkhead.inFlight) });
  assert.deepEqual([during, bulkhead.inFlight], [[0], 0]);
});

test("a predicate that throws leaves no slot taken", async () => {
  const bulkhead = new Bulkhead(1);
  await assert.rejects(retry(flaky(), { bulkhead, retryOn: flaky() }));
  assert.equal(bulkhead.inFlight, 0);
});
