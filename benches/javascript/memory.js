// Prints the bytes that each of 100,000 calls holds while it waits for its first retry.

import { setImmediate as turn } from "node:timers/promises";
import pRetry from "p-retry";
import { retry } from "relance";

const CALLS = 100_000;
const fail = async () => {
  throw new Error("unavailable");
};
const start = {
  relance: () => retry(fail, { delayMs: 600_000, jitter: "none" }),
  "p-retry": () => pRetry(fail, { minTimeout: 600_000 }),
}[process.argv[2]];

function used() {
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

const before = used();
const calls = Array.from({ length: CALLS }, start);
await turn();
console.log((used() - before) / calls.length);
process.exit();
