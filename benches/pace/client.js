// Usage: client.js URL CALLS WORKERS default|learnt|QUOTA. Prints how many calls succeeded.
import { createFetch, RateLimit } from "relance";

const [url, calls, workers, setup] = process.argv.slice(2);
const rateLimit = new RateLimit(Number(setup) ? { limit: Number(setup) } : {});
const fetch = createFetch(setup === "default" ? {} : { rateLimit });
let started = 0;
let succeeded = 0;

async function work() {
  while (started++ < Number(calls)) {
    const response = await fetch(url);
    await response.arrayBuffer();
    succeeded += Number(response.ok);
  }
}

await Promise.all(Array.from({ length: Number(workers) }, work));
console.log(String(succeeded));
