import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Policy } from "relance";
import { received, server } from "./fault-server.js";

const schedule = new Policy({ attempts: 6 }).schedule(7);
const REPORT_TIMEOUT_MS = 90_000;

async function report(id) {
  for (const began = Date.now(); Date.now() - began < REPORT_TIMEOUT_MS; await sleep(50)) {
    const [request] = await received(`${id}-report`);
    if (request?.complete) return JSON.parse(request.body);
  }
  throw new Error("the program sent no report");
}

/** Has `start` run `app/exercise.js`, then checks what it saw and what the server received. */
export async function trial(start, differences = {}) {
  const id = randomUUID();
  await start({ base: `${server.url}/s/${id}`, dead: server.dead });

  const expected = { engine: "wasm", get: "done", post: 503, refused: 4, refusedUnderRetry: 4 };
  const seen = await report(id);
  assert.deepEqual(seen, {
    ...expected,
    kept: "503,true,why",
    resumed: 2_000_000,
    schedule,
    ...differences,
  });

  const bodies = async (name) => (await received(`${id}-${name}`)).map(({ body }) => body);
  assert.deepEqual(await bodies("get"), ["", "", ""]);
  assert.deepEqual(await bodies("post"), ["once"]);
  // A runtime that cannot tell this body from a stream sends it once.
  assert.match((await bodies("put")).join(), /^same(,same)?$/);
  const isPage = "violated" in seen;
  if (!isPage) assert.deepEqual(await bodies("stream"), ["streamed"]);
}

/** For a program with no `fetch`: it must get a flaky URL through on its third request. */
export async function plainTrial(start) {
  const id = randomUUID();
  await start({ flaky: `${server.url}/s/${id}/503,reset,200`, schedule });
  assert.equal((await received(id)).length, 3);
}
