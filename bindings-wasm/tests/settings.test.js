import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Breaker,
  Budget,
  Bulkhead,
  createFetch,
  fetch,
  Hedge,
  Policy,
  RateLimit,
  retry,
  TryAgain,
} from "relance";
import { flaky } from "./helpers.js";

test("a bad setting is refused where the policy is made, naming it, its value and the fix", () => {
  const refusals = [
    [{ attempts: 0 }, /^attempts must be at least 1, got 0; it counts the first call/],
    [{ attempts: "3" }, /^attempts must be a whole number.*, got "3"; use/],
    [{ attempts: 2.5 }, /got 2\.5;/],
    [{ attempts: true }, /got true;/],
    [{ attempts: 3n }, /got 3n;/],
    [{ attempts: Number.NaN }, /got NaN;/],
    [{ attempts: () => 3 }, /got a function;/],
    [{ attempts: Object.create(null) }, /got an object;/],
    [{ delayMs: -1 }, /^delayMs must be a duration of 0 or more, got -1;/],
    [{ jitter: "füll" }, /^jitter must be .*, got "füll";/],
    [{ atempts: 3 }, /^unknown setting "atempts"; the nearest valid one is attempts$/],
    [{ onRety: undefined }, /nearest valid one is onRetry$/],
    [{ delay: 1 }, /nearest valid one is delayMs$/],
    [{ délai: 1 }, /^unknown setting "délai"/],
    [{ retries: 3 }, /use attempts, which counts the first call/],
    [{ statuses: [500] }, /^unknown setting "statuses"/],
    [{ onRetry: "log" }, /^onRetry must be a function, got "log"$/],
    [{ retryOn: [503] }, /^retryOn must be .*, got \[503\]$/],
    [{ budget: true }, /^budget must be a Budget or false, got true$/],
    [{ signal: new AbortController() }, /^signal must be an AbortSignal/],
    [Promise.resolve({}), /^options must be an object, got a promise; await it/],
    [{ rateLimit: 50 }, /^rateLimit must be a RateLimit or a list of them, got 50$/],
    [{ rateLimit: Array.from({ length: 9 }, () => new RateLimit()) }, /^rateLimit must .*, got 9/],
    [{ hedge: true }, /^hedge must be a Hedge, got true$/],
    [3, /^options must be an object, got 3$/],
  ];
  for (const [options, message] of refusals) {
    assert.throws(() => new Policy(options), { name: "TypeError", message });
  }
});

test("the guards, the client and TryAgain refuse bad settings too", () => {
  const refusals = [
    [() => new Budget({ capacity: 0 }), /^capacity must be a whole number from 1 to 1e6, got 0;/],
    [() => new Budget({ capacty: 5 }), /nearest valid one is capacity$/],
    [() => new Budget(5), /^options must be an object/],
    [() => new Bulkhead("2"), /^limit must be a whole number from 1 to 1e9, got "2";/],
    [() => new Breaker({ failureRate: 50 }), /^failureRate must be above 0 and at most 1, got 50/],
    [() => new Breaker({ openFor: 1 }), /nearest valid one is openForMs$/],
    [() => new Breaker({ openForMs: 9, maxOpenForMs: 1 }), /must not exceed maxOpenForMs, got 9/],
    [() => new Bulkhead(2, { queue: -1 }), /^queue must be .*, got -1;/],
    [() => new RateLimit({ limit: 0 }), /^limit must be .*, got 0;/],
    [() => new RateLimit({ perMs: 1000 }), /^perMs .*limit/],
    [() => new RateLimit({ per: 1 }), /nearest valid one is perMs$/],
    [() => new RateLimit(100), /^options must be an object, got 100/],
    [() => new Hedge({ afterMs: -1 }), /^afterMs must be .*, got -1;/],
    [() => createFetch({ statuses: [200, 503] }), /^statuses must be .*, got \[200, 503\]/],
    [() => createFetch({ fetch: "axios" }), /^fetch must be a function/],
    [() => new TryAgain({ afterMs: -1 }), /^afterMs must be/],
    [() => new TryAgain(2000), /^options must be an object/],
  ];
  for (const [make, message] of refusals) assert.throws(make, { name: "TypeError", message });
});

test("bad inline options reject before anything runs", async () => {
  const operation = flaky(0);
  await assert.rejects(retry(operation, { attempts: 0 }), /attempts must be at least 1/);
  await assert.rejects(retry(Promise.resolve()), /must be a function, got an object/);
  await assert.rejects(new Policy().run(operation, { attempts: 2 }), /takes only \{ signal \}/);
  await assert.rejects(new Policy().run(operation, AbortSignal.abort()), /a bare signal/);
  await assert.rejects(fetch("data:,", { retry: { retries: 2 } }), /use attempts/);
  assert.equal(operation.calls, 0);
});

test("a refused policy leaves the others as they were", () => {
  const policy = new Policy({ delayMs: 50, jitter: "none" });
  assert.throws(() => new Policy({ delayMs: 7, attempts: 0 }));
  assert.deepEqual(policy.schedule(), [50, 100, 200]);
});

test("changing the options afterwards changes nothing", async () => {
  const options = { attempts: 2, delayMs: 0 };
  const operation = flaky();
  const call = retry(operation, options);
  options.attempts = 0;
  await assert.rejects(call, /reset/);
  assert.equal(operation.calls, 2);
});

test("replace changes some options, and undefined restores a default", () => {
  const policy = new Policy({ attempts: 3, delayMs: 10, jitter: "none" });
  assert.deepEqual(policy.replace({ delayMs: undefined }).schedule(), [500, 1000]);
  assert.deepEqual(policy.schedule(), [10, 20]);
});

test("unlimited attempts survive JSON", () => {
  const document = JSON.parse(JSON.stringify(new Policy({ attempts: Infinity })));
  assert.equal(document.attempts, "unlimited");
});

test("a backoff function has no document", () => {
  assert.throws(() => JSON.stringify(new Policy({ backoff: () => 1 })), /backoff is a function/);
});
