import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import { retry } from "../relance.js";
import { startServer } from "../servers.js";

test("a restart of PostgreSQL is ridden out", async (t) => {
  const server = await startServer("postgres");
  t.after(server.close);
  const pool = new pg.Pool({ connectionString: server.url });
  await server.tell("stop");
  const query = retry(() => pool.query("SELECT 1 AS one"), { attempts: 100, maxDelayMs: 500 });
  await server.tell("start");
  assert.deepEqual((await query).rows, [{ one: 1 }]);
  await pool.end();
});
