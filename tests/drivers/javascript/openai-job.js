// Counts what becomes of 2,000 completions, by 64 workers, at a server that admits 100 a second.

import OpenAI from "openai";
import { createFetch } from "../relance.js";
import { startFaultServer } from "./helpers.js";

const [CALLS, WORKERS] = [2000, 64];
const server = await startFaultServer();
Object.assign(process.env, { OPENAI_API_KEY: "test", ANTHROPIC_API_KEY: "test" });

const through = (options) => new OpenAI({ fetch: createFetch(options), maxRetries: 0 });
let runs = 0;

// Each run gets a new client, which has learnt nothing.
const CLIENTS = {
  "the SDK's own retries": () => new OpenAI(),
  "createFetch()": () => through(),
  "with idempotent": () => through({ idempotent: true }),
  "the recipe": async () => (await import(`./recipes/models.js?${runs++}`)).openai,
};

async function run(client, retryAfter) {
  const answer = { headers: { "content-type": "application/json" }, delay_ms: 20 };
  const steps = [
    { ...answer, times: 98 },
    { ...answer, status: 500, times: 2 },
  ];
  const limits = [{ kind: "bucket", limit: 100, per_ms: 1000, retry_after: retryAfter }];
  const { url, record } = await server.script(steps, { seed: 1, brief: true, limits });
  const { completions } = client.withOptions({ baseURL: url }).chat;
  let [begun, completed] = [0, 0];
  async function work() {
    while (begun++ < CALLS) {
      await completions.create({ model: "a-model", messages: [] }).then(
        () => completed++,
        () => {},
      );
    }
  }
  await Promise.all(Array.from({ length: WORKERS }, work));
  const { arrivals, refused } = await record();
  return { completed, requests: arrivals, "429s": refused };
}

for (const retryAfter of [true, false]) {
  const rows = {};
  for (const [name, make] of Object.entries(CLIENTS)) {
    rows[name] = await run(await make(), retryAfter);
  }
  console.log(`2% of answers are 500s, and a 429 has ${retryAfter ? "a" : "no"} Retry-After`);
  console.table(rows);
}
