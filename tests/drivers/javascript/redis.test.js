import assert from "node:assert/strict";
import { describe, test } from "node:test";
import Redis from "ioredis";
import { createClient } from "redis";
import { retry } from "../relance.js";
import { startServer } from "../servers.js";
import { opensBreaker, PATIENT, rejection, verdictOn } from "./helpers.js";

// Neither queues while it is offline, or sends a command again by itself.
const CLIENTS = {
  async "node-redis"(t, url) {
    const options = { url, disableOfflineQueue: true, socket: { reconnectStrategy: 20 } };
    const client = await createClient(options)
      .on("error", () => {})
      .connect();
    t.after(() => client.destroy());
    return Object.assign((...words) => client.sendCommand(words), { client });
  },
  async ioredis(t, url) {
    const options = { enableOfflineQueue: false, maxRetriesPerRequest: 0, lazyConnect: true };
    const client = new Redis(url, options).on("error", () => {});
    await client.connect();
    t.after(() => client.disconnect());
    return Object.assign((...words) => client.call(...words), { client });
  },
};

async function start(t, connect) {
  const server = await startServer("valkey");
  t.after(server.close);
  return [server, await connect(t, server.url)];
}

for (const [name, connect] of Object.entries(CLIENTS)) {
  describe(name, () => {
    test("a server that cannot serve yet is transient, and opens a breaker", async (t) => {
      const [, send] = await start(t, connect);
      for (const word of ["LOADING", "TRYAGAIN", "CLUSTERDOWN"]) {
        const error = await rejection(send("EVAL", `return redis.error_reply('${word} x')`, "0"));
        assert.deepEqual([await verdictOn(error), await opensBreaker(error)], ["transient", true]);
      }
    });

    test("a wrong type or command is permanent, and opens no breaker", async (t) => {
      const [, send] = await start(t, connect);
      await send("SET", "key", "text");
      for (const command of ["LLEN", "NOSUCH"]) {
        const error = await rejection(send(command, "key"));
        assert.deepEqual([await verdictOn(error), await opensBreaker(error)], ["permanent", false]);
      }
    });

    test("a server that dies under a command is ridden out", async (t) => {
      const [server, send] = await start(t, connect);
      const waiting = rejection(send("BLPOP", "list", "0"));
      await server.tell("kill");
      assert.equal(await verdictOn(await waiting), "transient");
      assert.equal(await verdictOn(await rejection(send("PING"))), "transient");
      const [answer] = await Promise.all([
        retry(() => send("PING"), PATIENT),
        server.tell("start"),
      ]);
      assert.equal(answer, "PONG");
    });
  });
}

test("node-redis: a watched key that changed is transient, and opens no breaker", async (t) => {
  const [, { client }] = await start(t, CLIENTS["node-redis"]);
  await client.watch("key");
  await client.set("key", "changed");
  const error = await rejection(client.multi().set("key", "mine").exec());
  assert.deepEqual([await verdictOn(error), await opensBreaker(error)], ["transient", false]);
});

test("ioredis: a frozen server's silence is transient", async (t) => {
  const [server, send] = await start(t, CLIENTS.ioredis);
  send.client.options.commandTimeout = 30;
  await server.tell("freeze");
  assert.equal(await verdictOn(await rejection(send("PING"))), "transient");
});
