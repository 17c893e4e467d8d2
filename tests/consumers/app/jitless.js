// Node's own `fetch` needs WebAssembly, so this uses `node:http`.
import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { Policy, retry } from "relance";

assert.equal(typeof WebAssembly, "undefined");
const { flaky, schedule } = JSON.parse(process.env.PLAN);

async function load() {
  const [response] = await once(get(flaky, { agent: false }), "response");
  response.resume();
  assert.equal(response.statusCode, 200);
}

await retry(load, { delayMs: 5, retryOn: () => true });
assert.deepEqual(new Policy({ attempts: 6 }).schedule(7), schedule);
