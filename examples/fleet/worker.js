// The same worker as worker.py.

import { createClient } from "redis";
import { Breaker, createFetch, RateLimit } from "relance";
import { Store } from "relance/redis";

const client = await createClient({ url: process.env.REDIS_URL })
  .on("error", () => {}) // Without a listener, node-redis ends the process when it loses its server.
  .connect();
const store = new Store(client, "invoices");
const fetch = createFetch({
  rateLimit: new RateLimit({ limit: 50, perMs: 1000, store }),
  breaker: new Breaker({ store }),
});

let sent = 0;

async function work() {
  const invoice = await client.lPop("invoices");
  if (invoice === null) return;
  const response = await fetch(`${process.env.API_URL}/invoices/${invoice}`, { method: "PUT" });
  if (!response.ok) throw new Error(`invoice ${invoice} got ${response.status}`);
  await response.text();
  sent++;
  return work();
}

await Promise.all(Array.from({ length: 4 }, work));
console.log(`Node sent ${sent}`);
store.close();
await client.close();
