import assert from "node:assert/strict";
import { test } from "node:test";
import { startFaultServer } from "./fault-server.js";
import { node } from "./helpers.js";

const server = await startFaultServer();

for (const entry of ["relance", "relance/no-wasm"]) {
  test(`the HTTP scenarios hold through ${entry}`, async (t) => {
    const env = { NODE_EXTRA_CA_CERTS: server.ca_file, TZ: "Pacific/Auckland" };
    const verdicts = JSON.parse(
      await node(["bindings-wasm/tests/scenarios.js", entry, server.url], env),
    );
    assert.ok(verdicts.length > 50);
    for (const [name, problems] of verdicts) {
      await t.test(name, () => assert.deepEqual(problems, []));
    }
  });
}
