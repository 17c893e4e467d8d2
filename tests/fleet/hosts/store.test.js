// What is particular to JavaScript's store. `tests/` beside this folder has the protocol's tests.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect, promisify } from "node:util";
import { Redis } from "ioredis";
import { createClient } from "redis";
import { Breaker, RateLimit, retry } from "relance";
import { Store } from "relance/redis";
import { startServer } from "../../drivers/servers.js";

const require = createRequire(import.meta.url);
const server = await startServer("valkey");
const client = await createClient({ url: server.url }).connect();
const io = new Redis(server.url);
after(async () => {
  io.disconnect();
  client.destroy();
  await server.close();
});

async function until(holds) {
  for (const started = Date.now(); !(await holds()); await sleep(20)) {
    assert.ok(Date.now() - started < 30_000, `never true: ${holds}`);
  }
}

test("a wrong client, name, option or store is refused at once", () => {
  for (const wrong of ["redis://:hunter2@host", undefined, {}, client.multi(), io.pipeline()]) {
    assert.throws(() => new Store(wrong, "a"), /^TypeError: client must be (?!.*hunter2)/);
  }
  for (const name of ["", "two words", "é", "š", "x".repeat(101), "x".repeat(1e6), 7, undefined]) {
    assert.throws(() => new Store(client, name), /^TypeError: a store's name must be/);
  }
  assert.throws(() => new Store(client, "a", { logger: console }), /only option is log/);
  assert.throws(() => new Breaker({ store: client }), /store must be a Store from relance\/redis/);
  assert.throws(() => new RateLimit({ store: "a" }), /store must be a Store from relance\/redis/);
});

test("the main entry point holds nothing of the store", () => {
  assert.match(readFileSync(require.resolve("relance/redis"), "utf8"), /evalSha/);
  const main = readFileSync(new URL("../../../bindings-wasm/dist/core.wasm", import.meta.url));
  assert.ok(!main.includes("redis.call"));
});

test("onChange hears the fleet, across clients and engines, and may throw", async () => {
  const [heard, logs] = [[], []];
  const onChange = (state) => {
    heard.push(state);
    throw new RangeError();
  };
  const stores = [
    new Store(client, "hooks"),
    new Store(io, "hooks", { log: (it) => logs.push(it) }),
  ];
  const first = new (require("relance/no-wasm").Breaker)({ store: stores[0] });
  const second = new Breaker({ store: stores[1], onChange });
  first.forceOpen();
  await until(() => second.state === "forced_open");
  first.reset();
  await until(() => logs.length === 2);
  assert.deepEqual(heard, ["forced_open", "closed"]);
  for (const store of stores) store.close();
});

test("a refusing store is logged once for two guards, and shows no password", async () => {
  await io.acl("SETUSER", "app", "on", ">hunter2", "+@connection", "+info");
  const app = new Redis(server.url, { username: "app", password: "hunter2" });
  const logs = [];
  const store = new Store(app, "acl", { log: (message) => logs.push(message) });
  const guards = {
    rateLimit: new RateLimit({ limit: 1000, store }),
    breaker: new Breaker({ store }),
  };
  assert.equal(await retry(() => 7, guards), 7);
  await until(() => logs.length > 0);
  await sleep(1000);
  await io.acl("SETUSER", "app", "+@all", "~relance:*");
  await until(() => logs.length > 1);
  store.close();
  app.disconnect();
  assert.match(logs.join("\n"), /^store "acl" is lost.*\(NOPERM\)\nstore "acl" is back$/);
  assert.doesNotMatch(inspect([store, guards], { depth: 9 }), /hunter2/);
  assert.equal(await retry(() => 7, guards), 7);
});

test("a guard that is collected stops exchanging", async () => {
  let exchanges = 0;
  const counted = async (method, ...words) => {
    exchanges++;
    return io[method](...words);
  };
  const spy = {
    connect() {},
    eval: (...words) => counted("eval", ...words),
    evalsha: (...words) => counted("evalsha", ...words),
  };
  new Breaker({ store: new Store(spy, "dropped") });
  await until(async () => {
    const before = exchanges;
    globalThis.gc();
    await sleep(900);
    return before > 0 && exchanges === before;
  });
});

test("a store keeps no process alive", async () => {
  const source = `
    const { Breaker } = require("relance"), { Store } = require("relance/redis");
    const client = new (require("ioredis").Redis)("${server.url}");
    globalThis.breaker = new Breaker({ store: new Store(client, "exit") });
    client.quit();`;
  const options = { cwd: new URL(".", import.meta.url), timeout: 30_000 };
  const { stderr } = await promisify(execFile)(process.execPath, ["-e", source], options);
  assert.equal(stderr, "");
});
