import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep, setImmediate as turn } from "node:timers/promises";
import OpenAI from "openai";
import { Budget, createFetch, Policy, retry, retryInfo } from "relance";
import { startFaultServer } from "./fault-server.js";
import { clockFor, evaluate, flaky, never, rejection, reset } from "./helpers.js";

const server = await startFaultServer();
const QUICK = { delayMs: 1 };
const api = createFetch({ ...QUICK, budget: false });
const POST = { method: "POST", body: "{}" };

/** One promise for all who ask while it is pending. */
function singleFlight(load) {
  let flight;
  return () => {
    flight ??= sleep(10)
      .then(load)
      .finally(() => {
        flight = undefined;
      });
    return flight;
  };
}

test("callers that share a failing promise keep their own attempts, whoever began first", async () => {
  const slowly = async (call, depth = 6) => (depth ? await slowly(call, depth - 1) : call());
  for (const gap of [() => {}, turn]) {
    const token = singleFlight(flaky(1));
    const patient = retry(() => slowly(token), QUICK);
    await gap();
    const impatient = rejection(retry(token, { attempts: 1 }));
    assert.deepEqual([await patient, (await impatient).code], ["done", "ECONNRESET"]);
  }
});

test("one who joins another's retried flight keeps their attempts, and its owner stops", async () => {
  const load = flaky(4);
  const token = singleFlight(() => retry(load, QUICK));
  const owner = rejection(retry(token, QUICK));
  await sleep(5);
  while (load.calls === 0) await turn();
  const joiner = retry(token, QUICK);
  assert.deepEqual([retryInfo(await owner).reason, await joiner], ["attempts", "done"]);
});

test("a call that begins after an await is traced by its error", async (t) => {
  clockFor(t);
  const operation = flaky();
  const later = (call) => () => turn().then(() => retry(call));
  await rejection(retry(later(later(operation))));
  assert.equal(operation.calls, 4);
});

test("a thrown string does not multiply either", async (t) => {
  clockFor(t);
  const operation = flaky(Infinity, () => "text");
  await rejection(retry(() => retry(operation)));
  assert.equal(operation.calls, 4);
});

test("ten inner calls in one attempt make 40 attempts", async (t) => {
  clockFor(t);
  const operation = flaky();
  const all = async () => {
    const results = await Promise.allSettled(Array.from({ length: 10 }, () => retry(operation)));
    throw new AggregateError(results.map(({ reason }) => reason));
  };
  await rejection(retry(all));
  assert.equal(operation.calls, 40);
});

test("an inner fallback leaves the outer its retries", async (t) => {
  clockFor(t);
  const operation = async ({ attempt }) => {
    await retry(flaky(), { fallback: () => "cached" });
    if (attempt === 1) throw new Error("unrelated");
    return attempt;
  };
  assert.equal(await retry(operation), 2);
});

const sdk = (baseURL) => new OpenAI({ baseURL, apiKey: "-", maxRetries: 0, fetch: api });
const check = (response) => {
  if (!response.ok) throw new Error("my own error");
  return response.json();
};
const CALLERS = {
  "a function": (url, init) => () => api(url, init).then(check),
  "a function that first awaits":
    (url, init) =>
    ({ signal }) =>
      turn()
        .then(() => api(url, { ...init, signal }))
        .then(check),
  "an SDK":
    (url, init) =>
    ({ signal }) =>
      sdk(url)[init ? "post" : "get"]("/models", { signal }),
};

for (const [name, caller] of Object.entries(CALLERS)) {
  describe(`retry around ${name} over our fetch`, { concurrency: true }, () => {
    async function outcome(steps, init, options) {
      const { url, arrivals } = await server.script(steps);
      const error = await rejection(retry(caller(url, init), { ...QUICK, ...options }));
      return [await arrivals(), retryInfo(error).attempts, retryInfo(error).reason];
    }

    test("sends 4 GETs or 1 POST, and its error has the client's info", async () => {
      for (const step of [503, "reset"]) {
        assert.deepEqual(await outcome([step]), [4, 4, "attempts"]);
        assert.deepEqual(await outcome([step], POST), [1, 1, "not_idempotent"]);
      }
    });

    test("repeats a GET whose body is cut, and not a POST", async () => {
      const cut = { fault: "cut", size: 2000, headers: { "content-type": "application/json" } };
      assert.deepEqual(await outcome([cut], undefined, { attempts: 2 }), [2, 2, "attempts"]);
      assert.deepEqual(await outcome([cut], POST), [1, 1, "not_idempotent"]);
      assert.deepEqual(await outcome([cut], POST, { idempotent: true, attempts: 2 }), [
        2,
        2,
        "attempts",
      ]);
    });

    test("does not repeat a POST that was in flight when the attempt timed out", async () => {
      const options = { attemptTimeoutMs: 600, attempts: 2 };
      assert.deepEqual(await outcome(["hang"], POST, options), [1, 1, "not_idempotent"]);
      assert.equal((await outcome(["hang"], undefined, options))[0], 2);
    });
  });
}

test("a POST is not repeated when its body stalls or is cut as a stream", async () => {
  for (const [fault, read] of [
    ["stall", (response) => response.text()],
    ["cut", (response) => response.body.pipeTo(new WritableStream())],
  ]) {
    const { url, arrivals } = await server.script([{ fault, size: 2000 }]);
    await rejection(retry(() => api(url, POST).then(read), { ...QUICK, attemptTimeoutMs: 600 }));
    assert.equal(await arrivals(), 1);
  }
});

test("a POST in flight is seen through a policy in between", async () => {
  const { url, arrivals } = await server.script(["hang"]);
  const post = () => retry(() => api(url, POST));
  await rejection(retry(post, { ...QUICK, attemptTimeoutMs: 600 }));
  assert.equal(await arrivals(), 1);
});

test("an unrelated inner failure does not hide a POST's", async () => {
  const { url, arrivals } = await server.script([503]);
  const operation = async ({ signal }) => {
    await api(url, POST);
    await retry(flaky(), { retryOn: () => false, signal });
  };
  await rejection(retry(operation, QUICK));
  assert.equal(await arrivals(), 1);
});

test("a failure after a POST was read whole reruns the function", async () => {
  const { url, arrivals } = await server.script([200]);
  const save = flaky(1);
  await retry(() => api(url, POST).then(check).then(save), QUICK);
  assert.equal(await arrivals(), 2);
});

test("an outer policy repeats a PUT whose stream it makes anew", async () => {
  const { url, arrivals } = await server.script([503, 503, 200]);
  const put = () => api(url, { method: "PUT", body: new Blob(["x"]).stream(), duplex: "half" });
  await retry(() => put().then(check), QUICK);
  assert.equal(await arrivals(), 3);
});

test("an outer deadline ends an inner client that was not given the signal", async () => {
  const { url, record } = await server.script(["hang"]);
  let inner;
  const operation = () => {
    inner = api(url);
    return inner;
  };
  const error = await rejection(retry(operation, { deadlineMs: 300 }));
  assert.deepEqual(
    [retryInfo(error).reason, (await rejection(inner)).name],
    ["deadline", "TimeoutError"],
  );
  assert.ok((await record()).arrivals <= 1);
});

test("a call that outlives the attempt around it loses that deadline", async (t) => {
  clockFor(t);
  let background;
  const start = () => {
    background = retry(() => turn().then(operation), { delayMs: 60_000, jitter: "none" });
  };
  const operation = flaky(1);
  await new Policy({ deadlineMs: 30_000 }).run(start);
  assert.equal(await background, "done");
});

test("an inner dry budget stops the outer", async (t) => {
  clockFor(t);
  const budget = new Budget({ capacity: 1 });
  const operation = flaky(Infinity, reset);
  const nested = () => rejection(retry(() => turn().then(() => retry(operation, { budget }))));
  await Promise.all(Array.from({ length: 50 }, nested));
  assert.ok(operation.calls < 100, String(operation.calls));
});

test("calls that share a signal are not taken for nested ones", async (t) => {
  clockFor(t);
  const { signal } = new AbortController();
  const slow = flaky(1, () => new Error("unknown"));
  const first = retry(() => sleep(50).then(slow), { signal });
  await rejection(retry(flaky(), { signal }));
  assert.equal(await first, "done");
  await rejection(retry(never, { signal: AbortSignal.abort() }));
});

test("an attempt that outlives 20,000 failed calls holds none of them", async () => {
  const output = await evaluate(
    `import { retry } from "relance";
    const used = () => (gc(), process.memoryUsage().heapUsed);
    await retry(async ({ signal }) => {
      const before = used();
      const fail = () => Promise.reject(new Error());
      for (let count = 0; count < 20_000; count++) await retry(fail, { attempts: 1, signal }).catch(() => {});
      console.log(used() - before);
    });`,
    "--expose-gc",
  );
  assert.ok(Number(output) < 2e6, output);
});
