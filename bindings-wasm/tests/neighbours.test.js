import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Breaker, Budget, Bulkhead, createFetch, retryInfo } from "relance";
import { Agent, fetch as undiciFetch } from "undici";
import { startFaultServer } from "./fault-server.js";
import { deferred, eventually, rejection, seeded, timers } from "./helpers.js";

const server = await startFaultServer();
const LONG = { delayMs: 3_600_000, jitter: "none" };

/** A script, and a `fetch` whose requests share one small pool. */
async function pooled(t, protocol, steps, script, connections = 1) {
  const allowH2 = protocol === "HTTP/2";
  const origin = await server.script(steps, {
    ...script,
    ...(allowH2 && { tls: "trusted", http2: true }),
  });
  const connect = { ca: readFileSync(server.ca_file) };
  const dispatcher = new Agent({
    connections,
    allowH2,
    connect,
    ...(allowH2 && { pipelining: 100 }),
  });
  t.after(() => dispatcher.destroy());
  return { ...origin, fetch: (url, init) => undiciFetch(url, { ...init, dispatcher }) };
}

/** A client whose retry is refused after the wait, so that the caller gets the failed response. */
function refusing(options) {
  const breaker = new Breaker();
  return createFetch({ ...options, breaker, delayMs: 20, onRetry: () => breaker.forceOpen() });
}

for (const protocol of ["HTTP/1.1", "HTTP/2"]) {
  test(`waiting calls hold no connection or stream, over ${protocol}`, async (t) => {
    const steps = [
      { status: 503, fault: "stall", size: 2000 },
      { status: 503, size: 3_000_000 },
      { status: 503, size: 300_000 },
    ];
    const { url, fetch, record } = await pooled(t, protocol, steps);
    const controller = new AbortController();
    let waiting = 0;
    const client = createFetch({
      ...LONG,
      fetch,
      signal: controller.signal,
      onRetry: () => waiting++,
    });
    const calls = Array.from({ length: 30 }, () => rejection(client(url)));
    await eventually(() => waiting === 30);
    assert.equal((await (await client(`${url}/healthy`)).json()).ok, true);
    await eventually(async () => (await record()).open_requests === 0);
    controller.abort();
    await Promise.all(calls);
  });

  test(`a hook can use the same client with a pool of one, over ${protocol}`, async (t) => {
    const { url, fetch } = await pooled(t, protocol, [{ status: 503, size: 300_000 }]);
    const statuses = [];
    const hook = async () => statuses.push((await client(`${url}/healthy`)).status);
    const client = createFetch({ fetch, attempts: 2, delayMs: 1, onRetry: hook, onGiveUp: hook });
    assert.equal((await (await client(url)).arrayBuffer()).byteLength, 300_000);
    assert.deepEqual(statuses, [200, 200]);
  });

  test(`a soak over ${protocol} fails no healthy request, and leaves nothing behind`, async (t) => {
    const { url, fetch, record } = await pooled(
      t,
      protocol,
      undefined,
      { soak: 11 },
      protocol === "HTTP/2" ? 1 : 6,
    );
    const [budget, bulkhead] = [new Budget({ capacity: 1000 }), new Bulkhead(100)];
    const client = createFetch({ fetch, budget, bulkhead, delayMs: 5, attemptTimeoutMs: 60_000 });
    const before = timers();
    const outcomes = { healthy: 0, answered: 0, cancelled: 0 };

    async function worker(seed) {
      const draw = seeded(seed * 7919);
      for (let round = 0; round < 20; round++) {
        if (draw() < 0.3) {
          const response = await client(`${url}/healthy`, { method: "POST", body: "order" });
          assert.equal((await response.json()).ok, true);
          outcomes.healthy++;
          continue;
        }
        const controller = new AbortController();
        const timer = draw() < 0.3 && setTimeout(() => controller.abort("enough"), draw() * 40);
        try {
          await (await client(url, { signal: controller.signal })).body.cancel();
          outcomes.answered++;
        } catch (error) {
          assert.equal(error, "enough");
          outcomes.cancelled++;
        }
        clearTimeout(timer);
      }
    }
    await Promise.all(Array.from({ length: 16 }, (_, index) => worker(index + 1)));

    assert.ok(
      Object.values(outcomes).every((count) => count > 0),
      JSON.stringify(outcomes),
    );
    await eventually(async () => (await record()).open_requests === 0);
    const { arrivals, http2_arrivals, open_sockets } = await record();
    assert.equal(http2_arrivals, protocol === "HTTP/2" ? arrivals : 0);
    assert.ok(open_sockets <= 6);
    assert.equal(bulkhead.inFlight, 0);
    await eventually(() => timers() <= before);
  });
}

test("a returned response that was cut off says so, and is otherwise the same", async () => {
  for (const [step, why] of [
    [{ fault: "stall", size: 2000 }, /dropped after 250 ms/],
    [{ size: 3_000_000 }, /dropped after (1048576 bytes|250 ms)/],
  ]) {
    const { url } = await server.script([{ ...step, status: 503, headers: { "x-id": "7" } }]);
    const response = await refusing()(url);
    for (const each of [response.clone(), response]) {
      const seen = [each.status, each.ok, each.url, each.type, each.headers.get("x-id")];
      assert.deepEqual(seen, [503, false, `${url}/`, "basic", "7"]);
      await assert.rejects(each.text(), why);
    }
    assert.equal(retryInfo(response).reason, "circuit_open");
  }
});

test("the last response loses nothing, however long or late, though a hook saw it", async () => {
  for (const step of [{ size: 3_000_000 }, { size: 2000, body_delay_ms: 400 }]) {
    const { url } = await server.script([{ ...step, status: 503 }]);
    const response = await createFetch({ attempts: 1, onGiveUp() {} })(url);
    assert.equal((await response.arrayBuffer()).byteLength, step.size);
  }
});

test("after an abort, reading a returned 503 rejects", async () => {
  for (const step of [{ size: 100 }, { size: 200_000 }, { size: 2000, fault: "stall" }]) {
    const { url } = await server.script([{ ...step, status: 503 }]);
    const controller = new AbortController();
    const response = await refusing()(url, { signal: controller.signal });
    controller.abort();
    await sleep(20);
    await assert.rejects(response.text(), { name: "AbortError" });
  }
});

test("a late answer to an attempt that timed out does not cut the next one's body", async () => {
  const late = deferred();
  async function* slowly() {
    yield Buffer.from("who");
    late.resolve(new Response("late"));
    yield await sleep(10, Buffer.from("le"));
  }
  let sent = 0;
  const send = () =>
    sent++ ? new Response(ReadableStream.from(slowly()), { status: 503 }) : late.promise;
  const options = { fetch: send, attempts: 2, attemptTimeoutMs: 50, delayMs: 0, onGiveUp() {} };
  assert.equal(await (await createFetch(options)("http://late.test/")).text(), "whole");
});
