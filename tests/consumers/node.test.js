import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import * as imported from "relance";
import { run } from "./harness/run.js";
import { plainTrial, trial } from "./harness/trial.js";

const require = createRequire(import.meta.url);

function node(...args) {
  return (plan) => run(process.execPath, args, { env: { PLAN: JSON.stringify(plan) } });
}

test("an ES module retries", () => trial(node("app/module.js")));

test("CommonJS retries", () => trial(node("app/common.cjs")));

test("CommonJS retries where Node cannot require an ES module", () =>
  trial(node("--no-experimental-require-module", "app/common.cjs")));

test("import and require share one state", async () => {
  const failure = new Error("down");
  await assert.rejects(imported.retry(() => Promise.reject(failure), { delayMs: 1 }));
  assert.equal(require("relance").retryInfo(failure).attempts, 4);
  assert.ok(new imported.Budget() instanceof require("relance").Budget);
});

test("a runtime with no WebAssembly retries", () =>
  plainTrial(node("--jitless", "app/jitless.js")));

test("Jest with jsdom retries", () => {
  const jest = require.resolve("jest/bin/jest");
  return plainTrial(node(jest, "--env=jsdom", "--no-cache", "--testRegex=jsdom.spec.cjs"));
});
