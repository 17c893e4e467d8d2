import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import * as wasm from "relance";
import * as fallback from "relance/no-wasm";

const vectors = JSON.parse(readFileSync(new URL("../../tests/vectors.json", import.meta.url)));

for (const [engine, { Policy }] of Object.entries({ wasm, fallback })) {
  describe(engine, () => {
    test("gives the delays of the vectors, also after a round trip through JSON", () => {
      for (const { policy, seed, delaysNs } of vectors.schedules) {
        const made = new Policy(policy);
        for (const each of [made, new Policy(JSON.parse(JSON.stringify(made)))]) {
          const delays = each.schedule(seed).map((delay) => Math.round(delay * 1e6));
          assert.deepEqual(delays, delaysNs, JSON.stringify(policy));
        }
      }
    });

    test("refuses what the vectors refuse, in the same words", () => {
      for (const { policy, message } of vectors.refusals) {
        const isExpected = (error) => error instanceof TypeError && error.message.includes(message);
        assert.throws(() => new Policy(policy), isExpected, message);
      }
    });
  });
}

test("the fallback and the wasm agree on 2,000 seeded policies", () => {
  const draws = new wasm.Policy({ attempts: 10_001, backoff: "constant", delayMs: 1 }).schedule(1);
  const pick = (choices) => choices[Math.floor(draws.pop() * choices.length)];
  for (let seed = 0; seed < 2000; seed++) {
    const options = {
      attempts: 12,
      backoff: pick(["exponential", "linear", "constant", "fibonacci"]),
      jitter: pick(["full", "equal", "decorrelated", "none", 0.3]),
      delayMs: pick([0, 0.001, 7, 333.3, 86_400_000]),
      multiplier: pick([1, 1.7, 1e300]),
      maxDelayMs: pick([undefined, 2_073_600_000]),
    };
    const delays = ({ Policy }) => new Policy(options).schedule(seed * 2 ** 40 + 1);
    assert.deepEqual(delays(fallback), delays(wasm), JSON.stringify(options));
  }
});
