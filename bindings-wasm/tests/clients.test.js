// What `fetch` must do for the programs and frameworks around it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Breaker, createFetch, fetch, Policy, retry, retryInfo } from "relance";
import { Agent } from "undici";
import { startFaultServer } from "./fault-server.js";
import { clockFor, rejection } from "./helpers.js";

const server = await startFaultServer();
const quick = createFetch({ delayMs: 1, budget: false });

test("a 429 for a spent quota is sent once, and its body stays readable", async () => {
  const body = '{"error": {"code": "insufficient_quota"}}';
  const { url, arrivals } = await server.script([{ status: 429, body }]);
  const response = await quick(url);
  assert.deepEqual([retryInfo(response).reason, await arrivals()], ["permanent", 1]);
  assert.equal(await response.text(), body);
});

test("a keyed retry that overtakes its original is repeated, and a first 409 is not", async () => {
  const { url } = await server.script(["reset", 409, 201, 409]);
  const pay = () => quick(url, { method: "POST", retry: { idempotencyKey: true } });
  assert.equal((await pay()).status, 201);
  assert.equal(retryInfo(await pay()).attempts, 1);
});

test("a conditional write whose answer was lost is repeated only with idempotent", async () => {
  const { url } = await server.script(["reset", "reset", 201]);
  const lock = (retry) => quick(url, { method: "PUT", headers: { "If-None-Match": "*" }, retry });
  assert.equal(retryInfo(await rejection(lock())).reason, "not_idempotent");
  assert.equal((await lock({ idempotent: true })).status, 201);
});

test("a fetch that signs is called for each attempt", async () => {
  const { url, record } = await server.script([503, 200]);
  let nonce = 0;
  const sign = (input, init) => globalThis.fetch(input, { ...init, headers: { nonce: ++nonce } });
  await createFetch({ fetch: sign, delayMs: 1 })(url);
  assert.deepEqual(
    (await record()).requests.map(({ headers }) => headers.nonce),
    ["1", "2"],
  );
});

test("the dispatcher of a Request carries every attempt", async (t) => {
  let carried = 0;
  const counting = (dispatch) => (options, handler) => ++carried && dispatch(options, handler);
  const agent = new Agent();
  t.after(() => agent.destroy());
  const dispatcher = { dispatch: counting(agent.dispatch.bind(agent)) };
  for (const init of [{}, { method: "PUT", body: "same" }]) {
    for (const retry of [undefined, { attemptTimeoutMs: 60_000 }]) {
      const { url } = await server.script([503, 503, 200]);
      await quick(new Request(url, { ...init, dispatcher }), { retry });
    }
  }
  assert.equal(carried, 12);
});

test("retries get past a fetch that memoises what has no signal, as that of Next.js does", async () => {
  const memory = new Map();
  async function memoising(url, init) {
    if (init?.signal) return globalThis.fetch(url, init);
    if (!memory.has(url)) memory.set(url, globalThis.fetch(url, init));
    return (await memory.get(url)).clone();
  }
  const client = createFetch({ fetch: memoising, delayMs: 1 });
  assert.equal((await client((await server.script([503, 503, 200])).url)).status, 200);

  const { url } = await server.script([202, 202, 200]);
  await retry(() => client(url), { until: ({ status }) => status === 200, delayMs: 1 });
});

test("a request that an SDK marks as its own retry is sent once", async () => {
  const { url, arrivals } = await server.script([503]);
  await quick(url, { headers: { "X-Stainless-Retry-Count": "1" } });
  assert.equal(await arrivals(), 1);
  await quick(url, { headers: { "X-Stainless-Retry-Count": "0" } });
  assert.equal(await arrivals(), 5);
});

test("the fallback gets a response that may pass, and not a 404", async () => {
  const fallback = ({ status, body }) => new Response(body, { headers: { was: status } });
  const call = async (status) =>
    quick((await server.script([{ status, body: "why" }])).url, { retry: { fallback } });
  const cached = await call(503);
  assert.deepEqual([cached.headers.get("was"), await cached.text()], ["503", "why"]);
  assert.equal((await call(404)).status, 404);
});

test("a request can take a policy, whose stats count it", async () => {
  const { url, arrivals } = await server.script([503]);
  const policy = new Policy({ attempts: 2, delayMs: 1 });
  await fetch(url, { retry: policy });
  assert.deepEqual([await arrivals(), policy.stats().retries], [2, 1]);
});

test("a dead origin does not shut a healthy one out", async () => {
  const breaker = new Breaker({ consecutiveFailures: 2, openForMs: 60_000 });
  const client = createFetch({ delayMs: 1, breaker });
  const { url } = await server.script([200]);
  await rejection(client(server.dead));
  await assert.rejects(client(server.dead), { name: "CircuitOpen" });
  assert.deepEqual([(await client(url)).status, breaker.state], [200, "open"]);
  breaker.reset();
  assert.equal(breaker.state, "closed");
});

test("a breaker forgets origins that are at rest, and no open one", async (t) => {
  const clock = clockFor(t);
  const breaker = new Breaker({ consecutiveFailures: 1, openForMs: 1e7, maxOpenForMs: 1e7 });
  const stub = async (url) => new Response(null, { status: url.includes("down") ? 503 : 200 });
  const client = createFetch({ fetch: stub, breaker, attempts: 1 });
  for (const name of ["down", "a", "b", "c"]) await client(`http://${name}.test/`);
  clock.advance(1e6);
  await client("http://new.test/");
  assert.deepEqual([...breaker.origins.keys()], ["http://down.test", "http://new.test"]);
});

test("overriding one option for a request keeps the client's others", async () => {
  const breaker = new Breaker();
  const client = createFetch({ breaker, deadlineMs: 200 });
  const { url } = await server.script(["hang"]);
  for (const retry of [{ attempts: 9 }, new Policy({ attempts: 9 })]) {
    assert.equal(retryInfo(await rejection(client(url, { retry }))).reason, "deadline");
    breaker.forceOpen();
    await assert.rejects(client(url, { retry }), { name: "CircuitOpen" });
    breaker.reset();
  }
});

test("classify adds to the rules of fetch, and cannot make a POST safe", async () => {
  const { url, arrivals } = await server.script([404]);
  const retry = { classify: ({ status }) => (status === 404 ? "transient" : undefined) };
  await quick(url, { retry });
  assert.equal(await arrivals(), 4);
  assert.equal(retryInfo(await quick(url, { method: "POST", retry })).reason, "not_idempotent");
});
