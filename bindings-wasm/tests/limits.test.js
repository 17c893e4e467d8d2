import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Policy, retry, retryInfo, TryAgain } from "relance";
import { clockFor, evaluate, flaky, never, rejection, reset } from "./helpers.js";

const DAY = 86_400_000;

test("attempt 10,000 with a huge multiplier waits no longer than the cap", () => {
  const delays = new Policy({ attempts: 10_001, multiplier: 1e300, jitter: "none" }).schedule();
  assert.equal(delays.length, 10_000);
  assert.equal(delays.at(-1), 30_000);
});

test("a delay of 24 days does not overflow the timer", async () => {
  const operation = flaky();
  const options = { delayMs: 24 * DAY, jitter: "none", signal: AbortSignal.timeout(100) };
  await assert.rejects(retry(operation, options), { name: "TimeoutError" });
  assert.equal(operation.calls, 1);
});

test("50 ms doubles exactly, and no sleep follows the last attempt", async (t) => {
  const clock = clockFor(t);
  const error = await rejection(retry(flaky(), { delayMs: 50, jitter: "none" }));
  assert.deepEqual(clock.sleeps, [50, 100, 200]);
  const info = { attempts: 4, waitedMs: 350, reason: "attempts", retryAfterMs: undefined };
  assert.deepEqual(retryInfo(error), info);
});

test("a real wait takes at least its delay", async () => {
  const started = performance.now();
  await retry(flaky(2), { delayMs: 30, jitter: "none" });
  assert.ok(performance.now() - started >= 88);
});

test("200 calls at the cap draw 200 delays, none above it", async (t) => {
  const clock = clockFor(t);
  const policy = new Policy({ delayMs: 1000, maxDelayMs: 1000 });
  await Promise.all(Array.from({ length: 200 }, () => policy.run(flaky(1))));
  assert.ok(new Set(clock.sleeps).size >= 198);
  assert.ok(Math.max(...clock.sleeps) <= 1000);
});

test("two instances of the wasm draw different delays", async () => {
  const draw = () => evaluate(`console.log(new (await import("relance")).Policy().schedule())`);
  assert.notEqual(...(await Promise.all([draw(), draw()])));
});

test("a seeded call sleeps its schedule", async (t) => {
  const clock = clockFor(t);
  const policy = new Policy({ seed: 7 });
  await rejection(policy.run(flaky()));
  assert.deepEqual(clock.sleeps, policy.schedule());
  assert.notDeepEqual(policy.schedule(8), policy.schedule());
});

test("neither a predicate nor TryAgain lifts the limit", async (t) => {
  const clock = clockFor(t);
  const always = flaky();
  await rejection(retry(always, { retryOn: () => true }));
  const again = flaky(Infinity, () => new TryAgain({ afterMs: 2000 }));
  const error = await rejection(retry(again, { retryOn: () => false }));
  assert.deepEqual([always.calls, again.calls], [4, 4]);
  assert.ok(clock.sleeps.slice(3).every((wait) => wait >= 2000));
  assert.equal(retryInfo(error).retryAfterMs, 2000);
});

test("a hint that is too long ends the call at once", async () => {
  const error = await rejection(retry(flaky(1, () => new TryAgain({ afterMs: DAY }))));
  const info = { attempts: 1, waitedMs: 0, reason: "retry_after_too_long", retryAfterMs: DAY };
  assert.deepEqual(retryInfo(error), info);
});

test("the deadline counts the attempts, and the call does not sleep past it", async (t) => {
  const clock = clockFor(t);
  const slow = () => {
    clock.advance(40_000);
    throw reset();
  };
  const options = { attempts: 9, deadlineMs: 100_000, delayMs: 10_000, jitter: "none" };
  const error = await rejection(retry(slow, options));
  assert.deepEqual(clock.sleeps, [10_000]);
  assert.equal(retryInfo(error).reason, "deadline");
});

test("no attempt starts after a slow hook has used the deadline up", async (t) => {
  const clock = clockFor(t);
  const operation = flaky();
  const onRetry = () => clock.advance(DAY);
  const error = await rejection(retry(operation, { deadlineMs: 60_000, onRetry }));
  assert.deepEqual([operation.calls, retryInfo(error).reason], [1, "deadline"]);
});

test("moving the wall clock changes nothing", async (t) => {
  t.mock.timers.enable({ apis: ["Date"] });
  const onRetry = () => t.mock.timers.setTime(Date.now() + DAY);
  assert.equal(await retry(flaky(2), { deadlineMs: 600_000, delayMs: 1, onRetry }), "done");
});

test("without a deadline, a failure after hours is retried", async (t) => {
  const clock = clockFor(t);
  const result = await retry(({ attempt }) => {
    clock.advance(DAY);
    if (attempt === 1) throw reset();
    return attempt;
  });
  assert.equal(result, 2);
});

test("each attempt has a fresh timeout, which can grow", async () => {
  const signals = [];
  const hang = ({ signal }) => {
    assert.equal(signal.aborted, false);
    signals.push(signal);
    return never();
  };
  const options = { attempts: 3, attemptTimeoutMs: 10, timeoutMultiplier: 2, delayMs: 0 };
  const error = await rejection(retry(hang, options));
  assert.deepEqual([error.name, retryInfo(error).reason], ["TimeoutError", "attempts"]);
  const limits = signals.map(({ reason }) => reason.message.match(/\d+/)[0]);
  assert.deepEqual(limits, ["10", "20", "40"]);
});

test("the deadline cuts an attempt short when both limits are set", async (t) => {
  const clock = clockFor(t);
  const error = await rejection(
    retry(never, { attemptTimeoutMs: 30, deadlineMs: 50, delayMs: 0, attempts: 9 }),
  );
  assert.match(error.message, /after 20 ms/);
  assert.deepEqual([retryInfo(error).attempts, retryInfo(error).reason], [2, "deadline"]);
  assert.equal(clock.sleeps.length, 1);
});

test("an attempt that succeeded in time is never aborted", async () => {
  const signal = await retry((attempt) => attempt.signal, { attemptTimeoutMs: 20 });
  await sleep(60);
  assert.equal(signal.aborted, false);
});

test("a backoff function is capped, and is not asked after the last attempt", async (t) => {
  const clock = clockFor(t);
  const backoff = (attempt) => [10, 5000][attempt - 1];
  const options = { attempts: 3, backoff, maxDelayMs: 1000, jitter: "none" };
  await assert.rejects(retry(flaky(), options), /reset/);
  assert.deepEqual(clock.sleeps, [10, 1000]);
});

test("a backoff function that gives no number fails the call, and keeps the error", async () => {
  const error = await rejection(retry(flaky(), { backoff: () => "soon" }));
  assert.match(error.message, /backoff must return .*, got "soon"/);
  assert.equal(error.cause.code, "ECONNRESET");
});

test("a first attempt that succeeds reads no clock and draws no seed", async (t) => {
  const policy = new Policy();
  const spies = [t.mock.method(performance, "now"), t.mock.method(Math, "random")];
  await policy.run(flaky(0));
  await retry(flaky(0), { attempts: 3 });
  assert.deepEqual(
    spies.map((spy) => spy.mock.callCount()),
    [0, 0],
  );
});

test("schedule asks a backoff function, which may itself ask for a schedule or throw", () => {
  const other = new Policy({ delayMs: 7, jitter: "none" });
  const backoff = (attempt) => other.schedule()[attempt - 1];
  assert.deepEqual(new Policy({ backoff, jitter: "none" }).schedule(), [7, 14, 28]);
  assert.throws(() => new Policy({ backoff, attempts: 9 }).schedule(), /backoff must return/);
});
