// mysql2 builds these errors from the packets of its own server side. No MySQL server runs.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createServer } from "mysql2";
import { createConnection } from "mysql2/promise";
import { listen, opensBreaker, rejection, startFaultServer, verdictOn } from "./helpers.js";

async function connect(t, answer) {
  const server = createServer((connection) => {
    connection.on("error", () => {}).on("query", () => answer(connection));
    connection.serverHandshake({
      protocolVersion: 10,
      serverVersion: "8.4.0",
      connectionId: 1,
      statusFlags: 2,
      characterSet: 8,
      capabilityFlags: 0xf7df,
      authCallback: (_, accept) => accept(null),
    });
  });
  const port = await listen(t, server._server);
  return (await createConnection({ host: "127.0.0.1", port })).on("error", () => {});
}

async function refusal(t, code, statement = "UPDATE accounts SET balance = 0") {
  const client = await connect(t, (server) => server.writeError({ code, message: "refused" }));
  return rejection(client.query(statement));
}

for (const [what, code, verdict, opens] of [
  ["a deadlock", 1213, "transient", false],
  ["a lock wait that timed out", 1205, "transient", false],
  ["too many connections", 1040, "transient", true],
  ["a shutdown", 1053, "transient", true],
  ["a duplicate key", 1062, "permanent", false],
  ["a syntax error", 1064, "permanent", false],
]) {
  test(`${what} is ${verdict}`, async (t) => {
    const error = await refusal(t, code);
    assert.deepEqual([await verdictOn(error), await opensBreaker(error)], [verdict, opens]);
  });
}

test("a commit that a shutdown interrupts is not repeated", async (t) => {
  assert.equal(await verdictOn(await refusal(t, 1053, "COMMIT")), "not_idempotent");
});

for (const end of ["destroy", "resetAndDestroy"]) {
  test(`neither a commit that meets ${end} nor the rollback after it is repeated`, async (t) => {
    const client = await connect(t, (server) => server.stream[end]());
    assert.equal(await verdictOn(await rejection(client.commit())), "not_idempotent");
    assert.equal(await verdictOn(await rejection(client.rollback())), "not_idempotent");
  });
}

test("a refused connection is transient", async () => {
  const { port } = new URL((await startFaultServer()).dead);
  const error = await rejection(createConnection({ host: "127.0.0.1", port }));
  assert.equal(await verdictOn(error), "transient");
});
