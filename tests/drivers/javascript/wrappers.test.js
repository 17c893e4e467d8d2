// Libraries that wrap pg's errors, or have their own.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import knex from "knex";
import postgres from "postgres";
import { Sequelize } from "sequelize";
import { startServer } from "../servers.js";
import { reasonFor, rejection, verdictOn } from "./helpers.js";

const server = await startServer("postgres");
after(server.close);

/** Each gives a function that runs one statement in a transaction. */
const LIBRARIES = {
  knex(t, connection) {
    const database = knex({ client: "pg", connection, log: { warn() {} } });
    t.after(() => database.destroy());
    return (statement) => database.transaction((transaction) => transaction.raw(statement));
  },
  sequelize(t, url) {
    const database = new Sequelize(url, { logging: false });
    t.after(() => database.close());
    return (statement) =>
      database.transaction((transaction) => database.query(statement, { transaction }));
  },
  postgres_js(t, url) {
    const database = postgres(url);
    t.after(() => database.end({ timeout: 0 }));
    return (statement) => database.begin((transaction) => transaction.unsafe(statement));
  },
};

for (const [name, connect] of Object.entries(LIBRARIES)) {
  test(`${name}: a rollback is transient, and bad SQL is permanent`, async (t) => {
    const run = connect(t, server.url);
    const rolledBack = await rejection(run("DO $$ BEGIN RAISE SQLSTATE '40001'; END $$"));
    assert.equal(await verdictOn(rolledBack), "transient");
    assert.equal(await verdictOn(await rejection(run("SELEKT 1"))), "permanent");
  });

  test(`${name}: a commit whose answer is lost is not repeated`, async (t) => {
    const run = connect(t, server.lossy_url);
    assert.equal(await reasonFor(() => run(`CREATE TABLE ${name} ()`)), "not_idempotent");
  });
}
