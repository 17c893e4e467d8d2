import assert from "node:assert/strict";
import http from "node:http";
import net from "node:net";
import { describe, test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import axios from "axios";
import got from "got";
import { HTTPException } from "hono/http-exception";
import createError from "http-errors";
import ky from "ky";
import OpenAI from "openai";
import { ProxyAgent, fetch as undiciFetch } from "undici";
import { retry } from "../relance.js";
import {
  clockFor,
  listen,
  opensBreaker,
  reasonFor,
  rejection,
  startFaultServer,
  verdictOn,
} from "./helpers.js";

const server = await startFaultServer();

const ON_NODES_HTTP = {
  got: (url, options) => got(url, { retry: { limit: 0 }, ...options }),
  axios: (url, options) => axios(url, { proxy: false, ...options }),
};
const sdk = (Sdk) => (baseURL) => new Sdk({ baseURL, apiKey: "test", maxRetries: 0 }).get("/");
const CLIENTS = {
  ...ON_NODES_HTTP,
  ky: (url) => ky(url, { retry: 0 }),
  openai: sdk(OpenAI),
  anthropic: sdk(Anthropic),
};

const redirect = (location) => ({ status: 303, headers: { location } });
const invited = { status: 429, headers: { "retry-after-ms": "1" } };

async function outcome(call, steps) {
  const { url, arrivals } = await server.script(steps);
  return [await reasonFor(() => call(url)), await arrivals()];
}

/** An origin that answers a TLS handshake with this fatal alert. */
async function alerting(t, alert) {
  const record = Buffer.of(21, 3, 3, 0, 2, 2, alert);
  const peer = net.createServer((socket) => socket.once("data", () => socket.end(record)));
  return `https://127.0.0.1:${await listen(t, peer)}`;
}

for (const [name, call] of Object.entries(CLIENTS)) {
  describe(name, () => {
    test("a 429 for a spent quota is permanent, and another is not", async () => {
      const headers = { "content-type": "application/json" };
      const step = (code) => ({ status: 429, headers, body: JSON.stringify({ error: { code } }) });
      assert.deepEqual(await outcome(call, [step("insufficient_quota")]), ["permanent", 1]);
      assert.deepEqual(await outcome(call, [step("rate_limit_exceeded")]), ["attempts", 4]);
    });

    test("a hint is obeyed", async (t) => {
      const clock = clockFor(t);
      const { url } = await server.script([{ status: 503, headers: { "retry-after": "7" } }, 200]);
      await retry(() => call(url));
      assert.ok(clock.sleeps[0] >= 7000);
    });

    test("a redirect loop and a bad certificate are permanent", async () => {
      const scripts = [server.script([redirect("/")]), server.script([200], { tls: "untrusted" })];
      for (const { url } of await Promise.all(scripts)) {
        assert.equal(await verdictOn(await rejection(call(url))), "permanent", url);
      }
    });

    test("the TLS alert internal_error is transient, and protocol_version is not", async (t) => {
      assert.equal(await verdictOn(await rejection(call(await alerting(t, 80)))), "transient");
      assert.equal(await verdictOn(await rejection(call(await alerting(t, 70)))), "permanent");
    });
  });
}

for (const [name, call] of Object.entries(ON_NODES_HTTP)) {
  describe(name, () => {
    const post = (url, options) => call(url, { method: "POST", ...options });
    const cut = { fault: "cut", size: 2000 };

    test("a POST that may have been applied arrives once, unless it has a key", async () => {
      const keyed = (url) => post(url, { headers: { "Idempotency-Key": "17" } });
      for (const step of [503, "reset", cut]) {
        assert.deepEqual(await outcome(post, [step]), ["not_idempotent", 1]);
        assert.deepEqual(await outcome(keyed, [step]), ["attempts", 4]);
      }
    });

    test("a POST that was redirected is not repeated, however the next hop fails", async () => {
      assert.deepEqual(await outcome(post, [redirect("{dead}")]), ["not_idempotent", 1]);
      for (const step of [503, invited, "reset"]) {
        assert.deepEqual(await outcome(post, [redirect("/next"), step]), ["not_idempotent", 2]);
      }
    });

    test("a GET that was redirected is repeated", async () => {
      assert.deepEqual(await outcome(call, [redirect("{dead}")]), ["attempts", 4]);
    });

    test("a POST that never left is transient", async (t) => {
      const hangsUp = net.createServer((socket) => socket.once("data", () => socket.end()));
      for (const url of [server.dead, `https://127.0.0.1:${await listen(t, hangsUp)}`]) {
        assert.equal(await verdictOn(await rejection(post(url))), "transient", url);
      }
    });

    test("a body that is cut short is transient", async () => {
      const { url } = await server.script([cut]);
      assert.equal(await verdictOn(await rejection(call(url))), "transient");
    });

    test("a cancellation is not retried", async () => {
      const error = await rejection(call(server.url, { signal: AbortSignal.abort() }));
      assert.equal(await verdictOn(error), "passed through");
    });
  });
}

test("got repeats a POST that timed out in the handshake, and not one that was sent", async (t) => {
  const timedOut = (url, timeout) => rejection(got.post(url, { timeout }));
  const silent = `https://127.0.0.1:${await listen(t, net.createServer())}`;
  assert.equal(await verdictOn(await timedOut(silent, { secureConnect: 30 })), "transient");
  const { url } = await server.script(["hang"]);
  assert.equal(await verdictOn(await timedOut(url, { response: 30 })), "not_idempotent");
});

test("a proxy's 407 is permanent, and its 503 is transient", async (t) => {
  for (const [status, verdict] of [
    [407, "permanent"],
    [503, "transient"],
  ]) {
    const answer = `HTTP/1.1 ${status} No\r\ncontent-length: 0\r\n\r\n`;
    const proxy = http.createServer((_, response) => response.writeHead(status).end());
    const port = await listen(
      t,
      proxy.on("connect", (_, socket) => socket.end(answer)),
    );
    const dispatcher = new ProxyAgent(`http://127.0.0.1:${port}`);
    const url = server.dead.replace("http:", "https:");
    assert.equal(await verdictOn(await rejection(undiciFetch(url, { dispatcher }))), verdict);
    const throughAxios = axios(url, { proxy: { protocol: "http", host: "127.0.0.1", port } });
    assert.equal(await verdictOn(await rejection(throughAxios)), verdict);
  }
});

test("a web framework's own answer below 500 passes through, and opens no breaker", async () => {
  for (const reply of [(status) => new HTTPException(status), createError]) {
    assert.deepEqual(
      [await verdictOn(reply(429)), await opensBreaker(reply(429))],
      ["passed through", false],
    );
    assert.equal(await verdictOn(reply(503)), "transient");
  }
});
