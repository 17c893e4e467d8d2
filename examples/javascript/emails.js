// A batch of e-mails through an API that admits 10 a second. A 429 with Retry-After invites a
// retry, so these POSTs are repeated without a key.

import { createFetch } from "relance";
import { api } from "./stand-in.js";

const url = await api("rate_limit=10");
const fetch = createFetch({ attempts: 8 });
const addresses = Array.from({ length: 30 }, (_, number) => `reader${number}@example.com`);

const responses = await Promise.all(
  addresses.map((to) => fetch(url, { method: "POST", body: JSON.stringify({ to }) })),
);
console.log(`sent ${responses.filter(({ ok }) => ok).length} of ${addresses.length}`);
