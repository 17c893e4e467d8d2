import assert from "node:assert/strict";
import net from "node:net";
import { after, test } from "node:test";
import pg from "pg";
import { retry, retryInfo } from "../relance.js";
import { startServer } from "../servers.js";
import { listen, opensBreaker, reasonFor, rejection, verdictOn } from "./helpers.js";
import { transaction } from "./recipes/transaction.js";

const server = await startServer("postgres");
const pools = [];

function connect(connectionString, options) {
  const pool = new pg.Pool({ connectionString, ...options });
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  pools.push(pool);
  return pool;
}

const pool = connect(server.url);
const count = async (table) => (await pool.query(`SELECT * FROM ${table}`)).rowCount;
const raise = (state) => rejection(pool.query(`DO $$ BEGIN RAISE SQLSTATE '${state}'; END $$`));

after(async () => {
  await Promise.all(pools.map((each) => each.end()));
  await server.close();
});

test("200 contending serializable transactions all commit", async () => {
  await pool.query("CREATE TABLE counter AS SELECT 0 AS n");
  let attempts = 0;
  const increment = async (client) => {
    attempts++;
    const { rows } = await client.query("SELECT n FROM counter");
    await client.query("UPDATE counter SET n = $1", [rows[0].n + 1]);
  };
  await Promise.all(Array.from({ length: 200 }, () => transaction(pool, increment)));
  assert.deepEqual((await pool.query("SELECT n FROM counter")).rows, [{ n: 200 }]);
  assert.ok(attempts > 200, "they did contend");
});

test("both sides of a deadlock commit", async () => {
  const holding = [];
  const lock = (first, second) =>
    transaction(pool, async (client) => {
      await client.query("SET LOCAL deadlock_timeout = 20");
      await client.query("SELECT pg_advisory_xact_lock($1)", [first]);
      holding.push(first);
      while (holding.length < 2) await client.query("SELECT pg_sleep(0.01)");
      await client.query("SELECT pg_advisory_xact_lock($1)", [second]);
    });
  await Promise.all([lock(1, 2), lock(2, 1)]);
  assert.ok(holding.length > 2, "one was rolled back");
});

test("what was rolled back is transient, and opens no breaker", async () => {
  for (const state of ["40001", "40P01", "55P03"]) {
    const error = await raise(state);
    assert.deepEqual([await verdictOn(error), await opensBreaker(error)], ["transient", false]);
  }
});

test("an unavailable database is transient, and opens a breaker", async () => {
  for (const state of ["53300", "57P01", "57P02", "57P03", "08006"]) {
    const error = await raise(state);
    assert.deepEqual([await verdictOn(error), await opensBreaker(error)], ["transient", true]);
  }
});

test("a duplicate key and a syntax error are permanent, and open no breaker", async () => {
  await pool.query("CREATE TABLE keys (id int PRIMARY KEY)");
  for (const statement of ["INSERT INTO keys VALUES (1), (1)", "SELEKT 1"]) {
    const error = await rejection(pool.query(statement));
    assert.deepEqual([await verdictOn(error), await opensBreaker(error)], ["permanent", false]);
  }
});

test("a commit whose answer is lost leaves one row", async () => {
  await pool.query("CREATE TABLE payments (id int)");
  const pay = (client) => client.query("INSERT INTO payments VALUES (1)");
  const error = await rejection(transaction(connect(server.lossy_url), pay));
  assert.deepEqual([retryInfo(error).reason, await count("payments")], ["not_idempotent", 1]);
});

test("a lost commit leaves one row also when a failing rollback hides it", async () => {
  await pool.query("CREATE TABLE orders (id int)");
  const lossy = connect(server.lossy_url);
  const order = async () => {
    const client = await lossy.connect();
    try {
      await client.query("BEGIN; INSERT INTO orders VALUES (1); COMMIT");
    } catch (error) {
      await client.query("ROLLBACK");
      throw error;
    } finally {
      client.release();
    }
  };
  assert.deepEqual([await reasonFor(order), await count("orders")], ["not_idempotent", 1]);
  assert.equal(await reasonFor(order, { idempotent: true }), "attempts");
  assert.equal(await count("orders"), 5);
});

test("a write whose connection is reset is not repeated", async (t) => {
  await pool.query("CREATE TABLE refunds (id int)");
  const proxy = net.createServer((client) => {
    const upstream = client.pipe(net.connect(server.port, "127.0.0.1"));
    client.on("close", () => upstream.destroy());
    upstream.on("data", (data) =>
      data.includes("INSERT") ? client.resetAndDestroy() : client.write(data),
    );
  });
  const resetting = connect(server.url.replace(server.port, await listen(t, proxy)));
  const error = await rejection(retry(() => resetting.query("INSERT INTO refunds VALUES (1)")));
  assert.equal(error.code, "ECONNRESET");
  assert.deepEqual([retryInfo(error).reason, await count("refunds")], ["not_idempotent", 1]);
});

test("waiting in vain for a connection is transient", async (t) => {
  const options = { max: 1, connectionTimeoutMillis: 50 };
  const silent = server.url.replace(server.port, await listen(t, net.createServer()));
  const crowded = connect(silent, options);
  const alone = new pg.Client({ connectionString: silent, ...options });
  const waits = [crowded.connect(), crowded.connect(), alone.connect()];
  for (const error of await Promise.all(waits.map(rejection))) {
    assert.equal(await verdictOn(error), "transient", error.message);
  }
});

test("a restart in the middle of a transaction is ridden out", async () => {
  await pool.query("CREATE TABLE survivors (id int)");
  let attempts = 0;
  await transaction(pool, async (client) => {
    await client.query("INSERT INTO survivors VALUES (1)");
    if (++attempts > 1) return;
    const sleeping = rejection(client.query("SELECT pg_sleep(60)"));
    await server.tell("stop");
    setTimeout(() => server.tell("start"), 200);
    throw await sleeping;
  });
  assert.deepEqual([attempts, await count("survivors")], [2, 1]);
});

test("restarts under load apply nothing twice, and lose only commits in flight", async () => {
  const [workers, restarts] = [4, 3];
  await pool.query("CREATE TABLE jobs (id int)");
  let [restarted, committed, inDoubt] = [0, 0, 0];
  async function work() {
    while (restarted < restarts) {
      try {
        await transaction(pool, (client) => client.query("INSERT INTO jobs VALUES (1)"));
        committed++;
      } catch (error) {
        assert.equal(retryInfo(error).reason, "not_idempotent");
        inDoubt++;
      }
    }
  }
  async function restart() {
    for (; restarted < restarts; restarted++) await server.tell("restart");
  }
  await Promise.all([restart(), ...Array.from({ length: workers }, work)]);
  const rows = await count("jobs");
  assert.ok(inDoubt <= workers * restarts, `${inDoubt} are in doubt`);
  assert.ok(rows >= committed && rows <= committed + inDoubt, `${rows} rows of ${committed}`);
});
