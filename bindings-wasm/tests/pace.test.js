import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { describe, test } from "node:test";
import { setTimeout as sleep, setImmediate as turn } from "node:timers/promises";
import { inspect } from "node:util";
import {
  Budget,
  Bulkhead,
  BulkheadFull,
  createFetch,
  Policy,
  RateLimit,
  RateLimited,
  retry,
  retryInfo,
} from "relance";
import { startFaultServer } from "./fault-server.js";
import {
  clockFor,
  deferred,
  eventually,
  flaky,
  never,
  rejection,
  seeded,
  timers,
} from "./helpers.js";

const server = await startFaultServer();
const many = (count, call) => Promise.all(Array.from({ length: count }, (_, index) => call(index)));

/** Makes calls at once, and gives how long each stood in line. */
async function turns(count, options) {
  const queued = Array(count).fill(0);
  const note = (index) => (event) => (queued[index] = event.queuedMs);
  await many(count, (index) => retry(() => {}, { ...options, onEvent: note(index) }));
  return queued;
}

function mostWithin(times, window) {
  return Math.max(
    ...times.map((from) => times.filter((at) => at >= from && at < from + window).length),
  );
}

test("no window holds more than the quota plus one, also after idleness", async (t) => {
  const clock = clockFor(t);
  const rateLimit = new RateLimit({ limit: 10 });
  for (let round = 0; round < 2; round++) {
    const times = await turns(60, { rateLimit });
    assert.ok(mostWithin(times, 1000) <= 11 && times.at(-1) < 6300, String(times));
    assert.deepEqual(
      times,
      times.toSorted((first, second) => first - second),
    );
    clock.advance(3_600_000);
  }
});

test("a late timer lets no burst through", async () => {
  const policy = new Policy({ rateLimit: new RateLimit({ limit: 10, perMs: 100 }) });
  const calls = many(40, () => policy.run(() => performance.now()));
  await sleep(30);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  assert.ok(mostWithin(await calls, 50) <= 11);
});

test("several limits hold together, and a cost is given the call's arguments", async (t) => {
  const clock = clockFor(t);
  const tokens = new RateLimit({ limit: 100, cost: (text) => text.length });
  const policy = new Policy({ rateLimit: [new RateLimit({ limit: 1000 }), tokens] });
  const send = policy.wrap((text) => text);
  await many(11, () => send("x".repeat(50)));
  assert.ok(policy.stats().queuedMs > 25_000 && clock.sleeps.length > 0);
  assert.equal(tokens.rate, 100);
  await assert.rejects(send("x".repeat(101)), RateLimited);
  await assert.rejects(send({ length: -1 }), /^TypeError: cost must .*, got -1/);
});

test("a heavy call is not starved, and a retry goes ahead", async (t) => {
  clockFor(t);
  const rateLimit = new RateLimit({ limit: 100, burst: 100, cost: (cost) => cost });
  const order = [];
  const send = new Policy({ rateLimit, delayMs: 0 }).wrap(
    (_, name, work) => order.push(name) && work?.(),
  );
  const first = [send(100, "flaky", flaky(1)), send(100, "heavy")];
  await Promise.all([...first, many(50, () => send(1, "light"))]);
  assert.deepEqual(order.slice(0, 4), ["flaky", "flaky", "heavy", "light"]);
});

test("a turn past the deadline, or a full queue, is refused at once", async (t) => {
  clockFor(t);
  const rateLimit = new RateLimit({ limit: 1, perMs: 60_000, queue: 1 });
  await retry(flaky(0), { rateLimit });
  const late = await rejection(retry(never, { rateLimit, deadlineMs: 1000 }));
  assert.ok(late instanceof RateLimited && late.retryAfterMs > 50_000);
  assert.deepEqual([retryInfo(late).attempts, retryInfo(late).reason], [0, "rate_limited"]);
  const waiting = retry(flaky(0), { rateLimit });
  await assert.rejects(retry(never, { rateLimit }), RateLimited);
  assert.equal(await waiting, "done");
});

test("reset lets the waiting calls ask again", async () => {
  const rateLimit = new RateLimit({ limit: 1, perMs: 3_600_000 });
  const calls = many(2, () => retry(flaky(0), { rateLimit }));
  await turn();
  assert.equal(rateLimit.waiting, 1);
  rateLimit.reset();
  assert.deepEqual(await calls, ["done", "done"]);
});

test("cancelled waiters give their turns back, and the rest keep their order", async (t) => {
  clockFor(t);
  const rateLimit = new RateLimit({ limit: 10 });
  const draw = seeded(5);
  const controllers = Array.from({ length: 300 }, () => new AbortController());
  const order = [];
  const policy = new Policy({ rateLimit });
  const calls = many(300, (index) =>
    policy.run(() => order.push(index), { signal: controllers[index].signal }).catch(() => {}),
  );
  for (const controller of controllers.slice(1)) if (draw() < 0.9) controller.abort();
  const kept = controllers.flatMap(({ signal }, index) => (signal.aborted ? [] : [index]));
  assert.equal(rateLimit.waiting, kept.length - 1);
  await calls;
  assert.deepEqual(order, kept);
  assert.ok(policy.stats().queuedMs < (kept.length ** 2 / 2) * 105);
});

test("100,000 waiters need no timer each, and leave none", async () => {
  const controller = new AbortController();
  const rateLimit = new RateLimit({ limit: 1, perMs: 3_600_000 });
  const policy = new Policy({ rateLimit, signal: controller.signal });
  const before = timers();
  const calls = many(100_001, () => policy.run(flaky(0)).catch(() => {}));
  assert.equal(rateLimit.waiting, 100_000);
  assert.ok(timers() - before < 5000);
  controller.abort();
  await calls;
  assert.deepEqual([rateLimit.waiting, timers()], [0, before]);
});

test("a bulkhead's queue keeps its order, its limit, and each call's AsyncLocalStorage", async () => {
  const bulkhead = new Bulkhead(3, { queue: 47 });
  const storage = new AsyncLocalStorage();
  const seen = [];
  const work = () => turn(seen.push([storage.getStore(), bulkhead.inFlight <= 3]));
  const calls = many(50, (id) => storage.run(id, () => retry(work, { bulkhead })));
  assert.equal(bulkhead.waiting, 47);
  await assert.rejects(retry(never, { bulkhead }), BulkheadFull);
  await calls;
  assert.deepEqual(
    seen,
    Array.from({ length: 50 }, (_, id) => [id, true]),
  );
});

test("waiting for a slot uses none of the attempt's time, and ends at the deadline", async (t) => {
  clockFor(t);
  const bulkhead = new Bulkhead(1, { queue: 2 });
  const gate = deferred();
  const held = retry(() => gate.promise, { bulkhead });
  const patient = retry(flaky(0), { bulkhead, attemptTimeoutMs: 20, deadlineMs: 60_000 });
  await assert.rejects(retry(never, { bulkhead, deadlineMs: 60 }), BulkheadFull);
  gate.resolve();
  assert.deepEqual([await held, await patient], [undefined, "done"]);
});

test("a function's result or error that has quota headers teaches the limit", async () => {
  const headers = {
    "x-ratelimit-limit-requests": "60",
    "x-ratelimit-remaining-requests": "0",
    "x-ratelimit-reset-requests": "60s",
  };
  const rateLimit = new RateLimit();
  await retry(() => ({ response: { headers } }), { rateLimit });
  await assert.rejects(retry(never, { rateLimit, deadlineMs: 200 }), RateLimited);
});

describe("over sockets", { concurrency: true }, () => {
  const BUCKET = { kind: "bucket", limit: 100, per_ms: 1000, burst: 10 };

  async function job(limit, options, calls = 300) {
    const { url, record } = await server.script(undefined, { limits: [limit], brief: true });
    const client = createFetch({ budget: new Budget(), ...options });
    let [left, lost] = [calls, 0];
    await many(32, async () => {
      while (left-- > 0) {
        const response = await client(url);
        await response.text();
        if (!response.ok) lost++;
      }
    });
    return { lost, refused: (await record()).refused };
  }

  test("a stated quota draws almost no 429", async () => {
    const { lost, refused } = await job(BUCKET, { rateLimit: new RateLimit({ limit: 100 }) });
    assert.ok(lost === 0 && refused <= 30, `${lost} lost, ${refused} refused`);
  });

  test("a limit that is told nothing learns the rate, from 429s or from headers", async () => {
    for (const headers of [undefined, "openai"]) {
      const rateLimit = new RateLimit();
      const { lost, refused } = await job({ ...BUCKET, headers }, { rateLimit });
      assert.ok(lost === 0 && refused <= 90, `${lost} lost, ${refused} refused`);
    }
  });

  test("by default throttled calls take turns", async () => {
    const { lost, refused } = await job(BUCKET, {});
    assert.ok(lost <= 6 && refused <= 300, `${lost} lost, ${refused} refused`);
  });

  test("one credential's long pause holds up neither first attempts nor another's retries", async () => {
    const paused = { status: 429, headers: { "retry-after": "50" }, times: 4 };
    const { url, arrivals } = await server.script([paused, { status: 429, times: 2 }, 200]);
    const controller = new AbortController();
    const budget = new Budget();
    const client = createFetch({
      budget,
      delayMs: 1,
      deadlineMs: 55_000,
      signal: controller.signal,
    });
    const as = (authorization) => client(url, { headers: { authorization } });
    let waiting = 0;
    const held = many(4, () =>
      rejection(
        client(url, {
          headers: { authorization: "secret-a" },
          retry: { onRetry: () => waiting++ },
        }),
      ),
    );
    await eventually(() => waiting === 4);
    const others = await many(2, () => as("secret-b"));
    others.push(await as("secret-a"));
    assert.deepEqual([others.map(({ status }) => status), await arrivals()], [[200, 200, 200], 9]);
    assert.doesNotMatch(inspect(budget, { depth: 9 }), /secret/);
    controller.abort();
    await held;
  });
});
