import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";
import { setTimeout as sleep, setImmediate as turn } from "node:timers/promises";
import { inspect } from "node:util";
import { runInNewContext } from "node:vm";
import { GaveUp, Policy, retry, retryInfo, transient } from "relance";
import { clockFor, flaky, node, rejection, reset } from "./helpers.js";

test("any rejection is retried and comes back unchanged", async (t) => {
  clockFor(t);
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  const loop = new Error("loop");
  loop.cause = loop;
  const foreign = runInNewContext("new Error('foreign')");
  for (const thrown of ["text", undefined, null, 0, Object.freeze({}), foreign, proxy, loop]) {
    const operation = flaky(Infinity, () => thrown);
    const [caught] = await retry(operation).catch((error) => [error]);
    assert.ok(Object.is(caught, thrown));
    assert.equal(operation.calls, 4);
  }
});

test("a synchronous throw is a rejection", async (t) => {
  clockFor(t);
  const throwTwice = ({ attempt }) => {
    if (attempt < 3) throw reset();
    return attempt;
  };
  assert.equal(await retry(throwTwice), 3);
});

test("a programming error is tried once", async () => {
  const bugs = [new TypeError("x is not a function"), runInNewContext("new ReferenceError()")];
  for (const bug of bugs) {
    const { attempts, reason } = retryInfo(await rejection(retry(flaky(1, () => bug))));
    assert.deepEqual([attempts, reason], [1, "permanent"]);
  }
});

test("retryOn takes a predicate, a class, a list or transient, and replaces the rule", async (t) => {
  clockFor(t);
  const cases = [
    [async (error) => error.message === "yes", () => new TypeError("yes"), 4],
    [() => false, reset, 1],
    [TypeError, () => new TypeError(), 4],
    [TypeError, reset, 1],
    [[RangeError, SyntaxError], () => new SyntaxError(), 4],
    [transient, reset, 4],
    [transient, () => new Error("unknown"), 1],
  ];
  for (const [retryOn, makeError, calls] of cases) {
    const operation = flaky(Infinity, makeError);
    await rejection(retry(operation, { retryOn }));
    assert.equal(operation.calls, calls, String(retryOn));
  }
});

test("three nested policies make 4 calls, also when each wraps the error", async (t) => {
  clockFor(t);
  const wrap = (promise) =>
    promise.catch((cause) => Promise.reject(new Error("failed", { cause })));
  for (const pass of [(promise) => promise, wrap]) {
    const operation = flaky();
    await rejection(retry(() => pass(retry(() => pass(retry(operation))))));
    assert.equal(operation.calls, 4);
  }
});

test("nested policies leave the inner one's count on the error", async (t) => {
  clockFor(t);
  const error = await rejection(retry(() => retry(() => retry(flaky()))));
  assert.equal(retryInfo(error).attempts, 4);
});

test("an error that the inner policy did not match is left to the outer", async (t) => {
  clockFor(t);
  const operation = flaky();
  await rejection(retry(() => retry(operation, { retryOn: SyntaxError })));
  assert.equal(operation.calls, 4);
});

test("one error object is retried afresh in later calls, and in concurrent ones", async (t) => {
  clockFor(t);
  const error = reset();
  const operation = flaky(Infinity, () => error);
  await rejection(retry(operation));
  await Promise.allSettled(Array.from({ length: 20 }, () => retry(operation)));
  assert.equal(operation.calls, 21 * 4);
});

test("polling returns the accepted result", async (t) => {
  clockFor(t);
  const until = async (attempt) => attempt === 3;
  assert.equal(await retry(({ attempt }) => attempt, { until }), 3);
});

test("polling that runs out throws GaveUp, which holds the result and does not print it", async (t) => {
  clockFor(t);
  const error = await rejection(retry(() => "secret", { until: () => false }));
  assert.ok(error instanceof GaveUp);
  assert.deepEqual([error.result, retryInfo(error).reason], ["secret", "attempts"]);
  assert.doesNotMatch(inspect(error), /secret/);
});

test("only the deadline limits a poll that has one", async (t) => {
  clockFor(t);
  const options = { deadlineMs: 10_500, backoff: "constant", delayMs: 1000, jitter: "none" };
  const error = await rejection(retry(() => 0, { ...options, until: () => false }));
  assert.deepEqual([retryInfo(error).attempts, retryInfo(error).reason], [11, "deadline"]);
});

test("the hooks get one event each, and are awaited", async (t) => {
  clockFor(t);
  const error = reset();
  const events = [];
  const hook = async (event) => events.push(await turn(event));
  const options = { name: "load", attempts: 2, jitter: "none", onRetry: hook, onGiveUp: hook };
  await rejection(retry(() => Promise.reject(error), options));
  const same = { name: "load", queuedMs: 0, rate: undefined, error };
  assert.deepEqual(events, [
    { ...same, kind: "retry", attempt: 1, delayMs: 500, waitedMs: 0, reason: undefined },
    { ...same, kind: "give_up", attempt: 2, delayMs: undefined, waitedMs: 500, reason: "attempts" },
  ]);
});

test("a hook that throws or rejects fails the call", async () => {
  const broken = new Error("hook");
  const throwing = () => {
    throw broken;
  };
  for (const name of ["onRetry", "onGiveUp", "retryOn", "until", "fallback"]) {
    for (const hook of [throwing, async () => throwing()]) {
      const operation = flaky(name === "until" ? 0 : Infinity);
      assert.equal(await rejection(retry(operation, { delayMs: 0, [name]: hook })), broken, name);
    }
  }
});

test("a timed-out attempt that rejects later is no unhandled rejection", async (t) => {
  const unhandled = t.mock.fn();
  process.on("unhandledRejection", unhandled);
  t.after(() => process.off("unhandledRejection", unhandled));
  const late = () => sleep(30).then(() => Promise.reject(reset()));
  await rejection(retry(late, { attempts: 2, attemptTimeoutMs: 1, delayMs: 0 }));
  await sleep(80);
  assert.equal(unhandled.mock.callCount(), 0);
});

test("the fallback gets the final error, and gives the result", async (t) => {
  clockFor(t);
  const fallback = async (error) => `${error.code} ${retryInfo(error).attempts}`;
  assert.equal(await retry(flaky(), { fallback }), "ECONNRESET 4");
});

test("wrap passes this and the arguments to every attempt", async (t) => {
  clockFor(t);
  const operation = flaky(2);
  const greeter = {
    word: "hello",
    greet: new Policy().wrap(async function (name) {
      return `${this.word} ${name}, ${await operation()}`;
    }),
  };
  assert.equal(await greeter.greet("you"), "hello you, done");
});

test("stats count calls, retries and give-ups by reason", async (t) => {
  clockFor(t);
  const policy = new Policy();
  await policy.run(flaky(0));
  await retry(flaky(1), policy);
  await rejection(policy.run(flaky()));
  await rejection(policy.run(flaky(1, () => new TypeError())));
  assert.deepEqual(policy.stats(), {
    calls: 4,
    retries: 4,
    giveUps: { attempts: 1, permanent: 1 },
    ...{ hedges: 0, hedgesWon: 0, hedgesHeld: 0, queuedMs: 0 },
  });
});

test("concurrent calls keep their own count, settings and AsyncLocalStorage", async () => {
  const storage = new AsyncLocalStorage();
  const call = async (id) => {
    const seen = [];
    const operation = ({ attempt }) => {
      seen.push([storage.getStore(), attempt]);
      throw reset();
    };
    const attempts = 2 + (id % 3);
    await rejection(storage.run(id, () => retry(operation, { attempts, delayMs: 3 })));
    assert.deepEqual(
      seen,
      Array.from({ length: attempts }, (_, index) => [id, index + 1]),
    );
  };
  await Promise.all(Array.from({ length: 100 }, (_, id) => call(id)));
});

test("the fake timers of node:test drive the waits and the deadline", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const operation = flaky();
  const options = { attempts: 9, delayMs: 600_000, jitter: "none", deadlineMs: 1_000_000 };
  const call = rejection(retry(operation, options));
  await turn();
  t.mock.timers.tick(300_000);
  await turn();
  assert.equal(operation.calls, 1);
  t.mock.timers.tick(300_000);
  assert.deepEqual([retryInfo(await call).reason, operation.calls], ["deadline", 2]);
});

test("the fake timers of vitest drive the waits", async () => {
  const parameters = [
    "node_modules/vitest/vitest.mjs",
    "run",
    "--dir",
    "bindings-wasm/tests/vitest",
  ];
  assert.match(await node(parameters, { NO_COLOR: "1" }), /Tests +1 passed/);
});
