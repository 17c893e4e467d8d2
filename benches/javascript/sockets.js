// Prints how rate-limited jobs and hedges do against the fault server, on loopback. An argument
// keeps only the tables whose name has that word.

import OpenAI from "openai";
import { Budget, createFetch, Hedge, RateLimit } from "relance";
import { startFaultServer } from "../../bindings-wasm/tests/fault-server.js";
import { printHead, printRow } from "./table.js";

const server = await startFaultServer();

/** Makes `calls` calls through a pool of `workers`, and gives each one's time, or NaN if it failed. */
async function job(calls, workers, call) {
  const times = [];
  let left = calls;
  async function work() {
    while (left-- > 0) {
      const began = performance.now();
      times.push((await call()) ? performance.now() - began : Number.NaN);
    }
  }
  await Promise.all(Array.from({ length: workers }, work));
  return times;
}

function getting(url, options) {
  const client = createFetch({ budget: new Budget(), ...options });
  return async () => {
    const response = await client(url);
    await response.text();
    return response.ok;
  };
}

const lost = (times) => times.filter(Number.isNaN).length;

async function pace() {
  const [RATE, CALLS] = [50, 1000];
  const quota = { limit: RATE, per_ms: 1000 };
  const limits = {
    "A bucket, `Retry-After`": { ...quota, kind: "bucket", retry_after: true },
    "A bucket, no hint": { ...quota, kind: "bucket" },
    "A fixed window, `Retry-After`": { ...quota, kind: "fixed", retry_after: true },
    "A sliding window, no hint": { ...quota, kind: "sliding" },
  };
  const clients = {
    "No configuration": () => [{}],
    "`RateLimit()`": () => [{ rateLimit: new RateLimit() }],
    "Quota headers": () => [{ rateLimit: new RateLimit() }, { headers: "ietf" }],
    "A stated quota": () => [{ rateLimit: new RateLimit({ limit: RATE }) }],
  };
  async function cell(limit, workers, [options, more]) {
    const script = { limits: [{ ...limit, ...more }], brief: true };
    const { url, record } = await server.script(undefined, script);
    const began = performance.now();
    const times = await job(CALLS, workers, getting(url, options));
    const overIdeal = (performance.now() - began) / 1000 / (CALLS / RATE);
    const requests = (await record()).arrivals / CALLS;
    const succeeded = 100 * (1 - lost(times) / CALLS);
    return `${succeeded.toFixed(1)}%, ${requests.toFixed(2)}, ${overIdeal.toFixed(2)}`;
  }
  console.log("\nCalls that succeed, requests a call, and time over the ideal.");
  printHead(`${CALLS} calls at ${RATE} a second`, "Workers", ...Object.keys(clients));
  for (const [name, limit] of Object.entries(limits)) {
    for (const workers of name.includes("bucket") ? [64, CALLS] : [64]) {
      const cells = Object.values(clients).map((make) => cell(limit, workers, make()));
      printRow(name, workers, ...(await Promise.all(cells)));
    }
  }
}

async function sdk() {
  const limits = [
    { kind: "bucket", limit: 100, per_ms: 1000, retry_after: true, headers: "openai" },
  ];
  const ours = createFetch({ idempotent: true, rateLimit: new RateLimit() });
  printHead("2,000 completions at 100 a second", "Lost", "429s", "Seconds");
  for (const [name, options] of [
    ["The SDK's own retries", {}],
    ["Our `fetch` with `RateLimit()`", { maxRetries: 0, fetch: ours }],
  ]) {
    const { url, record } = await server.script(undefined, { limits, brief: true });
    const { completions } = new OpenAI({ baseURL: url, apiKey: "-", ...options }).chat;
    const began = performance.now();
    const times = await job(2000, 64, () =>
      completions.create({}).then(
        () => true,
        () => false,
      ),
    );
    const seconds = ((performance.now() - began) / 1000).toFixed(1);
    printRow(name, lost(times), (await record()).refused, seconds);
  }
}

async function hedges() {
  const CALLS = 4000;
  const usual = [8, 10, 12, 14].map((delay_ms) => ({ delay_ms, times: 49 }));
  const slower = [{ delay_ms: 10, times: CALLS / 2 }, { delay_ms: 100 }];
  const servers = {
    "2% stall for 1 s": [[...usual, { delay_ms: 1000, times: 4 }], { seed: 1 }],
    Healthy: [usual, { seed: 1 }],
    "Ten times slower from halfway": [slower],
  };
  printHead("Server", "p99.9, ms", "With `Hedge()`", "More requests");
  for (const [name, [steps, script]] of Object.entries(servers)) {
    const tails = [];
    let extra;
    for (const hedge of [undefined, new Hedge()]) {
      const { url, record } = await server.script(steps, { ...script, brief: true });
      // The first calls open the connections, and teach the hedge.
      const times = (await job(CALLS, 8, getting(url, { hedge }))).slice(100);
      tails.push(Math.round(times.sort((a, b) => a - b)[Math.floor(times.length * 0.999)]));
      extra = 100 * ((await record()).arrivals / CALLS - 1);
    }
    printRow(name, ...tails, `${extra.toFixed(1)}%`);
  }
}

for (const table of [pace, sdk, hedges]) {
  if (table.name.includes(process.argv[2] ?? "")) await table();
}
