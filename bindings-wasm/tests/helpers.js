import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { virtualTime } from "relance/testing";

export const root = fileURLToPath(new URL("../..", import.meta.url));

export const reset = () => Object.assign(new Error("reset"), { code: "ECONNRESET" });

/** Throws `times` times and then gives "done". `calls` counts them all. */
export function flaky(times = Infinity, makeError = reset) {
  const operation = async () => {
    if (++operation.calls <= times) throw makeError();
    return "done";
  };
  operation.calls = 0;
  return operation;
}

/** What the promise rejects with. */
export function rejection(promise) {
  return promise.then(
    (value) => Promise.reject(new Error(`expected a rejection, got ${value}`)),
    (error) => error,
  );
}

/** Virtual time for the length of the test `t`. */
export function clockFor(t, options) {
  const clock = virtualTime(options);
  t.after(() => clock.restore());
  return clock;
}

export const never = () => new Promise(() => {});

export function deferred() {
  const settlers = {};
  const promise = new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  return { promise, ...settlers };
}

/** Runs Node in the repository's root, and gives what it printed. */
export async function node(parameters, env) {
  const options = { cwd: root, env: { ...process.env, ...env }, timeout: 120_000 };
  delete options.env.NODE_TEST_CONTEXT;
  try {
    return (await promisify(execFile)(process.execPath, parameters, options)).stdout.trim();
  } catch (error) {
    throw new Error(`${error.stdout}${error.stderr}` || error.message);
  }
}

export function evaluate(source, ...flags) {
  return node([...flags, "--input-type=module", "--eval", source]);
}

export const timers = () =>
  process.getActiveResourcesInfo().filter((type) => type === "Timeout").length;

export async function eventually(condition) {
  for (let tries = 0; !(await condition()); tries++) {
    assert.ok(tries < 600, String(condition));
    await sleep(25);
  }
}

/** Numbers from 0 to 1 that follow from `seed`. */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}
