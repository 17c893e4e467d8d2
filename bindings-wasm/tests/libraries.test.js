import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, test } from "node:test";
import axios from "axios";
import ky from "ky";
import OpenAI from "openai";
import { createFetch, retry, retryInfo, transient } from "relance";
import { startFaultServer } from "./fault-server.js";
import { clockFor, rejection } from "./helpers.js";

const server = await startFaultServer();
const openai = (baseURL, options) =>
  new OpenAI({ baseURL, apiKey: "-", maxRetries: 0, ...options });
const throttled = { status: 429, headers: { "retry-after": "7" } };

const CLIENTS = {
  axios: (url, options) => axios(url, { proxy: false, ...options }),
  "axios on fetch": (url, options) => axios(url, { adapter: "fetch", ...options }),
  ky: (url, options) => ky(url, { retry: 0, ...options }),
  openai: (url, options) => openai(url, options).get("/models"),
};

async function outcome(call, steps, options) {
  const { url, arrivals } = await server.script(steps, options);
  const error = await retry(() => call(url)).then(
    () => undefined,
    (error) => error,
  );
  return [await arrivals(), retryInfo(error)?.reason];
}

for (const [name, call] of Object.entries(CLIENTS)) {
  describe(`retry around ${name}`, () => {
    test("retries a 503 and a reset, obeys a hint, and stops at a 401", async (t) => {
      const clock = clockFor(t);
      assert.deepEqual(await outcome(call, [503, "reset", throttled, 200]), [4, undefined]);
      assert.ok(clock.sleeps[2] >= 7000);
      assert.deepEqual(await outcome(call, [401]), [1, "permanent"]);
    });

    test("knows a refusal and a timeout as transient, and a bad certificate as permanent", async () => {
      assert.equal(transient(await rejection(call(server.dead))), true);
      const { url } = await server.script(["hang"]);
      assert.equal(transient(await rejection(call(url, { timeout: 50 }))), true);
      assert.deepEqual(await outcome(call, [200], { tls: "untrusted" }), [0, "permanent"]);
    });

    // The SDK's errors do not show their request.
    if (name === "openai") return;

    test("repeats a POST only with a key", async (t) => {
      clockFor(t);
      const post = (headers) => (url) => call(url, { method: "post", headers });
      assert.deepEqual(await outcome(post(), [503]), [1, "not_idempotent"]);
      assert.deepEqual(await outcome(post(), ["reset"]), [1, "not_idempotent"]);
      assert.deepEqual(await outcome(post({ "Idempotency-Key": "1" }), [503, 200]), [2, undefined]);
    });

    test("does not repeat a POST that was redirected to a 429", async (t) => {
      clockFor(t);
      const steps = [{ status: 303, headers: { location: "/next" } }, throttled];
      const post = (url) => call(url, { method: "post" });
      assert.deepEqual(await outcome(post, steps), [2, "not_idempotent"]);
    });
  });
}

test("idempotent lets retry repeat a POST of axios", async () => {
  const { url } = await server.script([503, 200]);
  const post = () => CLIENTS.axios(url, { method: "post" });
  assert.equal((await retry(post, { idempotent: true, delayMs: 1 })).status, 200);
});

test("a cancellation in axios or in the SDK is not retried", async () => {
  const signal = AbortSignal.abort();
  for (const call of [axios.get, (url, options) => openai(url).get("/", options)]) {
    const error = await rejection(retry(() => call(server.url, { signal })));
    assert.equal(retryInfo(error), undefined);
  }
});

test("retry around the read repeats a body that is cut short", async (t) => {
  clockFor(t);
  const read = async (url) => (await fetch(url)).text();
  assert.deepEqual(await outcome(read, [{ fault: "cut", size: 2000 }, 200]), [2, undefined]);
});

test("axios retries through its fetch adapter, with the same body", async () => {
  const client = axios.create({ adapter: "fetch", env: { fetch: createFetch({ delayMs: 1 }) } });
  const { url, record } = await server.script([503, 200, 503]);
  await client.put(url, { id: 1 });
  await assert.rejects(client.post(url, { id: 2 }), { status: 503 });
  assert.deepEqual(
    (await record()).requests.map(({ body }) => JSON.parse(body).id),
    [1, 1, 2],
  );
});

test("an SDK retries through our fetch, and its POST only when invited", async () => {
  const invited = { status: 429, headers: { "retry-after-ms": "5" } };
  const { url, arrivals } = await server.script([invited, 200, 500]);
  const sdk = openai(url, { fetch: createFetch({ delayMs: 1 }) });
  await sdk.post("/responses", { body: {} });
  await assert.rejects(sdk.post("/responses", { body: {} }), { status: 500 });
  assert.equal(await arrivals(), 3);
});

const sqlite = await import("node:sqlite").catch(() => undefined);

test("a locked sqlite database is transient, and an SQL typo is not", {
  skip: !sqlite,
}, async (t) => {
  clockFor(t);
  const folder = mkdtempSync(join(tmpdir(), "relance-"));
  const [holder, writer] = [1, 2].map(() => new sqlite.DatabaseSync(join(folder, "locked.db")));
  holder.exec("BEGIN EXCLUSIVE");
  const options = { retryOn: transient, onRetry: () => holder.exec("COMMIT") };
  await retry(() => writer.exec("CREATE TABLE items (id)"), options);
  assert.equal(
    retryInfo(await rejection(retry(() => writer.exec("SELEKT 1")))).reason,
    "permanent",
  );
  for (const database of [holder, writer]) database.close();
  rmSync(folder, { recursive: true });
});
