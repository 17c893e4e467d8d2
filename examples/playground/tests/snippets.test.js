// Runs the code that the page shows, and compares its policy with the address that it came from.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { follow, open, snippet } from "./browser.js";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const POLICIES = [
  {},
  { attempts: "unlimited", backoff: "constant", jitter: "decorrelated", deadlineMs: 60_000 },
  { delayMs: 0.0125, multiplier: 1e300, maxDelayMs: 2_073_600_000, jitter: 1, minDelayMs: 0 },
  {
    attempts: 6,
    backoff: "fibonacci",
    delayMs: 7,
    multiplier: 3,
    maxDelayMs: 1_001,
    minDelayMs: 1.5,
    jitter: 0.2,
    deadlineMs: 90_500,
    attemptTimeoutMs: 2_000,
    timeoutMultiplier: 1.5,
    maxRetryAfterMs: 5_000,
    seed: 2 ** 53 - 1,
  },
];

async function snippets(t, language) {
  const page = await open(t, "fault=blip");
  const shown = [];
  // A fault can add a guard to the code, so each has its turn.
  const faults = await page.$$eval("[name=fault]", (radios) => radios.map(({ value }) => value));
  assert.ok(faults.length <= POLICIES.length);
  for (const [index, policy] of POLICIES.entries()) {
    const fault = faults.at(-1 - (index % faults.length));
    await follow(page, `${new URLSearchParams({ ...policy, fault })}`);
    shown.push(await snippet(page, language));
  }
  return shown;
}

function run(program, ...parameters) {
  return execFileSync(program, parameters, { cwd: ROOT, encoding: "utf8" });
}

/** `output` has each policy's whole document on a line. */
function assertPolicies(output) {
  const documents = output.trim().split("\n").map(JSON.parse);
  const [defaults] = documents;
  assert.equal(defaults.attempts, 4);
  assert.deepEqual(
    documents,
    POLICIES.map((policy) => ({ ...defaults, ...policy })),
  );
}

test("the JSON is the policy", async (t) => {
  assert.deepEqual((await snippets(t, "JSON")).map(JSON.parse), POLICIES);
});

test("the JavaScript makes the policy", async (t) => {
  const print = (code) =>
    run(
      process.execPath,
      "--input-type=module",
      "-e",
      `${code}console.log(JSON.stringify(policy))`,
    );
  assertPolicies((await snippets(t, "JavaScript")).map(print).join(""));
});

test("the Python makes the policy", async (t) => {
  const print = (code) =>
    run(process.env.PYTHON, "-c", `${code}import json; print(json.dumps(policy.to_dict()))`);
  assertPolicies((await snippets(t, "Python")).map(print).join(""));
});

test("the Rust makes the policy, with no warning", async (t) => {
  const print = (code) => `{ ${code} println!("{}", serde_json::to_string(&policy)?); }`;
  const blocks = (await snippets(t, "Rust")).map(print).join("\n");
  const crate = join(ROOT, "target", "playground-snippets");
  mkdirSync(join(crate, "src"), { recursive: true });
  copyFileSync(join(ROOT, "Cargo.lock"), join(crate, "Cargo.lock"));
  writeFileSync(
    join(crate, "Cargo.toml"),
    `[workspace]
    [package]
    name = "snippets"
    edition = "2024"
    [dependencies]
    relance = { path = "../../core", features = ["serde"] }
    serde_json = "1"`,
  );
  writeFileSync(
    join(crate, "src", "main.rs"),
    `#![deny(warnings)]
    fn main() -> Result<(), Box<dyn std::error::Error>> { ${blocks} Ok(()) }`,
  );
  assertPolicies(run("cargo", "run", "--quiet", "--manifest-path", join(crate, "Cargo.toml")));
});
