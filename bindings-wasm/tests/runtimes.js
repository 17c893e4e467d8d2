// The HTTP scenarios on Bun and Deno, which report each failure in their own way.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { startFaultServer } from "./fault-server.js";
import { root } from "./helpers.js";

const server = await startFaultServer();
const env = { ...process.env, NODE_EXTRA_CA_CERTS: server.ca_file, DENO_CERT: server.ca_file };

/** Neither runtime tells whether a Request holds a stream, so its body is sent once. */
const HIDDEN_BODY = /^request_with_a_body_is_resent/;
/** The runtime's own fetch sends a request again when a reused connection drops. */
const DROPPED_REUSED = /^dropped_reused/;
/** Deno's does so on a new connection too. */
const DROPPED =
  /^(bodiless_post_is_sent|post_is_sent_once_after_fault|four_attempts.*_fault|conditional_write_is_sent|keyed_retry_that|blank_key_is_no)/;

for (const [runtime, flags, exempt] of [
  ["bun", [], [HIDDEN_BODY, DROPPED_REUSED]],
  ["deno", ["run", "--allow-all", "--no-lock"], [HIDDEN_BODY, DROPPED_REUSED, DROPPED]],
]) {
  test(`the download scenarios hold on ${runtime}`, () => {
    const script = "bindings-wasm/tests/download-scenarios.js";
    const output = execFileSync(runtime, [...flags, script, "relance", server.url], { cwd: root });
    const { played, problems } = JSON.parse(output);
    assert.deepEqual(problems, []);
    assert.ok(played > 60);
  });

  test(`a cut that comes while the reader is busy is no end on ${runtime}`, () => {
    const parameters = [...flags, "bindings-wasm/tests/slow-reader.js"];
    assert.equal(String(execFileSync(runtime, parameters, { cwd: root })).trim(), "failed");
  });

  test(`the HTTP scenarios hold on ${runtime}`, () => {
    const parameters = [...flags, "bindings-wasm/tests/scenarios.js", "relance", server.url];
    const verdicts = JSON.parse(execFileSync(runtime, parameters, { cwd: root, env }));
    const binding = verdicts.filter(([name]) => !exempt.some((pattern) => pattern.test(name)));
    assert.ok(binding.length > 50);
    assert.deepEqual(
      binding.filter(([, problems]) => problems.length > 0),
      [],
    );
  });
}
