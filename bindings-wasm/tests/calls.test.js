// Runs the shared vectors of whole calls on both engines.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import * as wasm from "relance";
import * as fallback from "relance/no-wasm";
import { clockFor, reset } from "./helpers.js";

const vectors = JSON.parse(readFileSync(new URL("../../tests/calls.json", import.meta.url)));

const ERRORS = {
  reset,
  unknown: () => new Error("unknown"),
  permanent: () => new TypeError("bug"),
};

async function play(relance, step, signal, tally) {
  if (step.inner) {
    const errors = [];
    for (const inner of step.inner)
      errors.push(...(await run(relance, inner, tally, signal)).errors);
    const [cause] = errors;
    throw { passes: cause, wraps: new Error("wrapped", { cause }), reset: reset() }[step.then];
  }
  tally.runs++;
  if (step.hintMs) throw Object.assign(reset(), { retryAfterMs: step.hintMs });
  if (ERRORS[step]) throw ERRORS[step]();
  return step;
}

async function run(relance, row, tally, signal) {
  const seen = { events: [], backoffAsked: [], predicateAsked: 0, errors: [] };
  const predicate = () => {
    seen.predicateAsked++;
    return row.on === "always";
  };
  const backoff = (attempt) => {
    seen.backoffAsked.push(attempt);
    return row.backoffMs[attempt - 1];
  };
  const policy = new relance.Policy({
    ...vectors.base,
    ...row.policy,
    ...(row.backoffMs && { backoff }),
    retryOn: row.on === "transient" ? relance.transient : row.on && predicate,
    until: row.until && ((step) => step === "ok"),
    breaker: row.breaker && new relance.Breaker(row.breaker),
    bulkhead: row.bulkhead && new relance.Bulkhead(row.bulkhead),
    onRetry: ({ attempt, delayMs }) => seen.events.push(`retry ${attempt} ${delayMs}`),
    onGiveUp: ({ attempt, reason }) => seen.events.push(`give_up ${attempt} ${reason}`),
  });
  const operation = ({ attempt, signal }) =>
    play(relance, row.steps[attempt - 1] ?? row.steps.at(-1), signal, tally);
  for (let made = 0; made < (row.calls ?? 1); made++) {
    await policy.run(operation, { signal }).catch((error) => seen.errors.push(error));
  }
  const { calls, retries, giveUps } = policy.stats();
  return { ...seen, stats: { calls, retries, giveUps } };
}

for (const [engine, relance] of Object.entries({ wasm, fallback })) {
  describe(engine, () => {
    for (const row of vectors.calls) {
      test(row.name, async (t) => {
        clockFor(t);
        const tally = { runs: 0 };
        const seen = { ...(await run(relance, row, tally)), ...tally };
        const { warnings: _, ...expected } = row.expect;
        for (const [name, value] of Object.entries(expected)) {
          assert.deepEqual(seen[name], value, name);
        }
      });
    }
  });
}
