// A member of the fleet in `src/crew.rs`, which gives the orders.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { createClient } from "redis";
import { Breaker, createFetch, RateLimit } from "relance";
import { Store } from "relance/redis";

const plan = JSON.parse(process.argv[2]);
const client =
  plan.client === "ioredis" ? new Redis(plan.store) : createClient({ url: plan.store });
client.on("error", () => {});
if (plan.client === "node-redis") await client.connect();

const logs = [];
const store = new Store(client, "payments", { log: (message) => logs.push(message) });
const breaker = new Breaker({ consecutiveFailures: 3, openForMs: plan.open_ms, store });
const rateLimit = new RateLimit({ limit: plan.limit, store });
const fetch = createFetch({ attempts: 1, breaker, rateLimit });

let counts = { calls: 0, failed: 0, longest_ms: 0 };
let current;

async function work(order) {
  while (current === order) {
    const started = performance.now();
    const isOk = await fetch(order.url).then(
      async (response) => (await response.text()) && response.ok,
      () => false,
    );
    counts.calls++;
    if (!isOk) counts.failed++;
    counts.longest_ms = Math.max(counts.longest_ms, performance.now() - started);
    if (!isOk || order.rest_ms) await sleep(isOk ? order.rest_ms : 20);
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify({ ...counts, state: breaker.state, logs }));
  const order = JSON.parse(line);
  if (!order) continue;
  current = order;
  counts = { calls: 0, failed: 0, longest_ms: 0 };
  for (let caller = 0; caller < order.callers; caller++) work(order);
}
process.exit();
