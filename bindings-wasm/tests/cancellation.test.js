import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { Bulkhead, Policy, retry } from "relance";
import { clockFor, evaluate, flaky, never, rejection, timers } from "./helpers.js";

const HOUR = { delayMs: 3_600_000, jitter: "none" };

test("an abort during a wait rejects with its reason, and leaves no timer", async () => {
  const controller = new AbortController();
  const operation = flaky();
  const before = timers();
  const call = retry(operation, { ...HOUR, signal: controller.signal });
  await turn();
  assert.equal(timers(), before + 1);
  controller.abort("enough");
  assert.equal(timers(), before);
  assert.deepEqual([await rejection(call), operation.calls], ["enough", 1]);
});

test("an aborted signal runs nothing", async () => {
  const operation = flaky(0);
  const signal = AbortSignal.abort("early");
  assert.equal(await rejection(new Policy().run(operation, { signal })), "early");
  assert.equal(await rejection(new Policy({ signal }).run(operation)), "early");
  assert.equal(operation.calls, 0);
});

test("an abort ends an attempt that ignores it, and frees its slot and its timer", async () => {
  const controller = new AbortController();
  const bulkhead = new Bulkhead(1);
  const before = timers();
  let seen;
  const hang = ({ signal }) => {
    seen = signal;
    return never();
  };
  const call = retry(hang, { bulkhead, attemptTimeoutMs: 3_600_000, signal: controller.signal });
  assert.equal(bulkhead.inFlight, 1);
  controller.abort("enough");
  assert.deepEqual([bulkhead.inFlight, timers(), seen.reason], [0, before, "enough"]);
  assert.equal(await rejection(call), "enough");
});

test("after an abort from inside a hook or an attempt, nothing else of the user's runs", async () => {
  const order = ["operation", "retryOn", "backoff", "onRetry"];
  for (const culprit of order) {
    const controller = new AbortController();
    const ran = [];
    const step = (name, result) => () => {
      ran.push(name);
      if (name === culprit) controller.abort("enough");
      return result();
    };
    const call = retry(step("operation", flaky()), {
      signal: controller.signal,
      retryOn: step("retryOn", () => true),
      backoff: step("backoff", () => 0),
      onRetry: step("onRetry", () => {}),
      onGiveUp: step("onGiveUp", () => {}),
      fallback: step("fallback", () => {}),
    });
    assert.equal(await rejection(call), "enough");
    await turn();
    assert.deepEqual([ran, timers()], [order.slice(0, order.indexOf(culprit) + 1), 0]);
  }
});

test("an abort does not wait for a hook or a fallback", async () => {
  for (const options of [{ onRetry: never }, { attempts: 1, fallback: never }]) {
    const controller = new AbortController();
    const call = retry(flaky(), { ...options, signal: controller.signal });
    await turn();
    controller.abort("enough");
    assert.equal(await rejection(call), "enough");
  }
});

test("somebody else's AbortError is neither retried nor given to the fallback", async () => {
  const operation = flaky(1, () => AbortSignal.abort().reason);
  const call = retry(operation, { retryOn: () => true, fallback: () => "hidden" });
  await assert.rejects(call, { name: "AbortError" });
});

test("an attempt's own AbortSignal.timeout is a timeout, and is retried", async (t) => {
  clockFor(t);
  const signal = AbortSignal.abort(new DOMException("late", "TimeoutError"));
  const operation = ({ attempt }) => (attempt < 3 ? turn(0, { signal }) : attempt);
  assert.equal(await retry(operation), 3);
});

test("1,000 calls share one listener on a signal, and leave none", async () => {
  const { signal } = new AbortController();
  const calls = Array.from({ length: 1000 }, (_, index) =>
    retry(flaky(index % 6), {
      signal,
      delayMs: 1,
      attemptTimeoutMs: index % 2 ? 60_000 : undefined,
    }),
  );
  assert.equal(getEventListeners(signal, "abort").length, 1);
  await Promise.allSettled(calls);
  assert.equal(getEventListeners(signal, "abort").length, 0);
});

test("unref lets the process exit during a wait", async () => {
  const output = await evaluate(`
    import { retry } from "relance";
    const options = { delayMs: 3_600_000, jitter: "none", unref: true, onRetry: () => console.log("waiting") };
    retry(() => Promise.reject(new Error()), options);
  `);
  assert.equal(output, "waiting");
});

test("a timeout signal still fires beside the policy's signal, after a collection", async () => {
  const output = await evaluate(
    `import { Policy } from "relance";
    const policy = new Policy({ signal: new AbortController().signal });
    const collecting = setInterval(gc, 10);
    const late = setTimeout(() => process.exit(), 20_000);
    await policy.run(() => new Promise(() => {}), { signal: AbortSignal.timeout(200) }).catch((error) => console.log(error.name));
    clearInterval(collecting);
    clearTimeout(late);`,
    "--expose-gc",
  );
  assert.equal(output, "TimeoutError");
});

test("a listener that the function leaves on its signal leaks nothing", async () => {
  const output = await evaluate(
    `import { setTimeout as sleep } from "node:timers/promises";
    import { Policy } from "relance";
    async function used() {
      for (let round = 0; round < 5; round++) await sleep(20, gc());
      return process.memoryUsage().heapUsed;
    }
    const policy = new Policy({ attemptTimeoutMs: 60_000 });
    const work = ({ signal }) => signal.addEventListener("abort", () => {});
    const lasting = new AbortController().signal;
    for (const make of [() => new AbortController().signal, () => lasting]) {
      const before = await used();
      for (let count = 0; count < 5000; count++) await policy.run(work, { signal: make() });
      console.log(((await used()) - before) / 5000 < 500);
    }`,
    "--expose-gc",
  );
  assert.equal(output, "true\ntrue");
});

test("the caller's signal still reaches what an attempt returned, after a collection", async () => {
  const output = await evaluate(
    `import { setTimeout as sleep } from "node:timers/promises";
    import { retry } from "relance";
    const controller = new AbortController();
    function open({ signal }) {
      const socket = { isOpen: true };
      signal.addEventListener("abort", () => (socket.isOpen = false));
      return socket;
    }
    const socket = await retry(open, { signal: controller.signal });
    for (let round = 0; round < 3; round++) await sleep(20, gc());
    controller.abort();
    console.log(socket.isOpen);`,
    "--expose-gc",
  );
  assert.equal(output, "false");
});
