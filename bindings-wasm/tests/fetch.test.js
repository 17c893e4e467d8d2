import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { HttpResponse, http } from "msw";
import { setupServer } from "msw/node";
import { Breaker, Budget, createFetch, fetch, GaveUp, Policy, retry, retryInfo } from "relance";
import { startFaultServer } from "./fault-server.js";
import { clockFor, evaluate, eventually, rejection, reset } from "./helpers.js";

const server = await startFaultServer();
const quick = createFetch({ delayMs: 1, budget: false });

test("a response that never failed has no info, and one that recovered has no reason", async () => {
  const { url } = await server.script([200, 503, 200]);
  assert.equal(retryInfo(await fetch(url)), undefined);
  const { attempts, reason } = retryInfo(await quick(url));
  assert.deepEqual([attempts, reason], [2, undefined]);
});

test("a request's own retry options apply to it alone", async () => {
  const { url, arrivals } = await server.script([503]);
  await quick(url, { method: "POST", retry: { idempotent: true, attempts: 2 } });
  await quick(url, { method: "POST" });
  await quick(url, { retry: false });
  assert.equal(await arrivals(), 4);
});

test("a client can start from a policy, whose stats count its calls", async () => {
  const { url } = await server.script([503, 404]);
  const policy = new Policy({ delayMs: 1 });
  await createFetch({ policy })(url);
  await createFetch(policy)(url, { retry: { name: "again" } });
  const { calls, retries, giveUps } = policy.stats();
  assert.deepEqual([calls, retries, giveUps], [2, 1, { permanent: 2 }]);
});

test("a predicate narrows the rules, and cannot widen them", async () => {
  const { url, arrivals } = await server.script([503]);
  await quick(url, { method: "POST", retry: { retryOn: () => true } });
  await quick(url, { retry: { retryOn: (response) => response.status !== 503 } });
  assert.equal(await arrivals(), 2);
});

test("until polls a GET, and never repeats a POST", async () => {
  const { url, arrivals } = await server.script([202, 202, 200, 202]);
  const retry = { until: (response) => response.status === 200 };
  assert.equal((await quick(url, { retry })).status, 200);
  const error = await rejection(quick(url, { method: "POST", retry }));
  assert.ok(error instanceof GaveUp && (await error.result.json()).ok);
  assert.deepEqual([retryInfo(error).reason, await arrivals()], ["not_idempotent", 4]);
});

test("the URL, the headers and the form are resent as they were at the call", async () => {
  const script = await server.script([503, 200]);
  for (const headers of [{ "x-page": "1" }, new Headers({ "x-page": "1" })]) {
    const { url: origin, record } = headers.set ? script : await server.script([503, 200]);
    const url = new URL("/items?page=1", origin);
    const body = new FormData();
    body.set("page", "first");
    const call = quick(url, { method: "PUT", headers, body });
    url.search = "page=2";
    body.set("page", "second");
    if (headers.set) headers.set("x-page", "2");
    else headers["x-page"] = "2";
    await call;
    const resent = (await record()).requests[1];
    assert.deepEqual([resent.path, resent.headers["x-page"]], ["/items?page=1", "1"]);
    assert.match(resent.body, /first/);
  }
});

test("a Request given as the second argument keeps its method", async () => {
  const { url, record } = await server.script([503, 200]);
  await quick(url, new Request(url, { method: "POST" }));
  assert.deepEqual(
    (await record()).requests.map(({ method }) => method),
    ["POST"],
  );
});

test("an async generator is sent once", async () => {
  const { url, record } = await server.script([503, 200]);
  const body = (async function* () {
    yield new TextEncoder().encode("once");
  })();
  const response = await quick(url, { method: "PUT", body, duplex: "half" });
  assert.equal(retryInfo(response).reason, "body_not_replayable");
  assert.equal((await record()).requests[0].body, "once");
});

test("a bad call fails with the error of the standard fetch", async () => {
  const used = new Request(server.url, { method: "PUT", body: "x" });
  await used.text();
  for (const parameters of [["no url"], [server.url, { body: "x" }], [used], [undefined]]) {
    const { name, message } = await rejection(globalThis.fetch(...parameters));
    const error = await rejection(fetch(...parameters));
    assert.deepEqual([error.name, error.message, retryInfo(error).attempts], [name, message, 1]);
  }
});

test("a redirect loop is tried once", async () => {
  const { url } = await server.script([{ status: 302, headers: { location: "/" } }]);
  assert.equal(retryInfo(await rejection(quick(url))).reason, "permanent");
});

test("an abort after the headers cuts the body, and our timers do not", async () => {
  for (const retry of [{}, { attemptTimeoutMs: 1000 }]) {
    const { url } = await server.script([503, { fault: "stall", size: 2000 }]);
    const controller = new AbortController();
    const response = await quick(url, { signal: controller.signal, retry });
    const body = rejection(response.text());
    await sleep(retry.attemptTimeoutMs ? 1200 : 0);
    controller.abort();
    assert.equal((await body).name, "AbortError");
  }
});

test("an abort during the wait closes the failed response's socket", async () => {
  const { url, record } = await server.script([{ status: 503, fault: "stall", size: 2000 }]);
  for (const call of [
    (signal, retry) => fetch(url, { signal, retry }),
    (signal, retry) => fetch(new Request(url, { signal }), { retry }),
    (signal, retry) => fetch(url, { retry: { ...retry, signal } }),
  ]) {
    const controller = new AbortController();
    const onRetry = () => void setTimeout(() => controller.abort("enough"), 20);
    const retry = { delayMs: 3_600_000, jitter: "none", onRetry };
    assert.equal(await rejection(call(controller.signal, retry)), "enough");
  }
  // After an abort undici opens a spare connection, which closes when it has been idle.
  await eventually(async () => (await record()).open_sockets === 0);
  assert.equal((await record()).requests.length, 3);
});

test("an error body is read before the wait, so its connection is used again", async () => {
  const { url, record } = await server.script([{ status: 503, size: 60_000, times: 3 }, 200]);
  await fetch(url, { retry: { delayMs: 150, backoff: "constant", jitter: "none" } });
  assert.ok((await record()).connections <= 2);
});

test("a response is whole when its retry is refused after the wait, even after a collection", async () => {
  const scripts = await Promise.all(
    [2000, 300_000].map((size) => server.script([{ status: 503, size }])),
  );
  const output = await evaluate(
    `import { Breaker, fetch, retryInfo } from "relance";
    for (const url of ${JSON.stringify(scripts.map(({ url }) => url))}) {
      const breaker = new Breaker();
      const onRetry = () => breaker.forceOpen();
      const response = await fetch(url, { retry: { breaker, onRetry, delayMs: 50, jitter: "none" } });
      for (let round = 0; round < 3; round++) await new Promise((done) => setTimeout(done, 10, gc()));
      console.log(retryInfo(response).reason, (await response.arrayBuffer()).byteLength);
    }`,
    "--expose-gc",
  );
  assert.equal(output, "circuit_open 2000\ncircuit_open 300000");
});

test("an outage drains the budget of its origin, and of no other", async (t) => {
  clockFor(t);
  const [down, healthy] = await Promise.all([server.script([503]), server.script([503, 503, 200])]);
  const reasons = new Set();
  const call = async () => reasons.add(retryInfo(await fetch(down.url)).reason);
  for (let batch = 0; batch < 10; batch++) await Promise.all(Array.from({ length: 20 }, call));
  assert.ok(reasons.has("budget"));
  assert.ok((await down.arrivals()) < 400);
  assert.equal((await fetch(healthy.url)).status, 200);
});

test("budgetKey parts one origin's budget", async (t) => {
  clockFor(t);
  const stub = async () => new Response(null, { status: 503 });
  const options = { fetch: stub, delayMs: 0, budgetKey: (url) => url.pathname };
  const client = createFetch({ ...options, budget: new Budget({ capacity: 4 }) });
  const attempts = async (call, path) => retryInfo(await call(server.url + path)).attempts;
  for (let count = 0; count < 3; count++) await attempts(client, "/a");
  assert.equal(await attempts(client, "/b"), 4);
  assert.equal(await attempts(client, "/a"), 1);
});

test("failed responses open a breaker", async () => {
  const { url, arrivals } = await server.script([503]);
  const client = createFetch({ delayMs: 1, breaker: new Breaker({ consecutiveFailures: 2 }) });
  assert.equal(retryInfo(await client(url)).reason, "circuit_open");
  await assert.rejects(client(url), { name: "CircuitOpen" });
  assert.equal(await arrivals(), 2);
});

test("a retry around fetch, or a client around a client, does not multiply", async () => {
  const { url, arrivals } = await server.script(["reset"]);
  await rejection(retry(() => quick(url), { delayMs: 1 }));
  const other = await server.script([503]);
  await createFetch({ fetch: quick, delayMs: 1 })(other.url);
  assert.deepEqual([await arrivals(), await other.arrivals()], [4, 4]);
});

test("a global fetch that msw mocks after the import is used", async (t) => {
  const statuses = [503, 200];
  const mock = setupServer(
    http.get(server.dead, () => new HttpResponse("mocked", { status: statuses.shift() })),
  );
  mock.listen({ onUnhandledRequest: "error" });
  t.after(() => mock.close());
  assert.equal(await (await quick(server.dead)).text(), "mocked");
});

test("assigning ours to the global fetch does not recurse, even under a wrapper", async (t) => {
  const native = globalThis.fetch;
  t.after(() => Object.assign(globalThis, { fetch: native }));
  clockFor(t);
  const wrappers = [
    fetch,
    (...parameters) => fetch(...parameters),
    async (...parameters) => fetch(...(await parameters)),
  ];
  for (const wrapper of wrappers) {
    const { url, arrivals } = await server.script([503]);
    globalThis.fetch = wrapper;
    assert.equal((await globalThis.fetch(url)).status, 503);
    assert.equal(await arrivals(), 4);
  }
});

test("clients that are made for each request share the process's budget", async (t) => {
  clockFor(t);
  let sent = 0;
  const stub = async () => new Response(null, { status: ++sent && 503 });
  const call = () => createFetch({ fetch: stub })("http://shared.test/");
  await Promise.all(Array.from({ length: 100 }, call));
  assert.ok(sent < 200, String(sent));
});

test("a blank idempotency key is no key, so one is added", async () => {
  const { url, record } = await server.script([503, 200]);
  const headers = { "Idempotency-Key": " " };
  await quick(url, { method: "POST", headers, retry: { idempotencyKey: true } });
  const [first, second] = (await record()).requests.map(
    ({ headers }) => headers["idempotency-key"],
  );
  assert.deepEqual([first.length, second], [32, first]);
});

test("what a GET's error meant is not remembered for a POST", async () => {
  const methods = [];
  const send = (_, init) => Promise.reject(methods.push(init?.method) && reset());
  const client = createFetch({ fetch: send, delayMs: 1, budget: false });
  for (const method of ["GET", "POST"]) await rejection(client(server.url, { method }));
  assert.deepEqual(methods, ["GET", "GET", "GET", "GET", "POST"]);
});
