// The server takes the money, then the connection breaks. The key makes the retry harmless.

import { fetch } from "relance";
import { api } from "./stand-in.js";

const response = await fetch(`${await api("payments,reset,200")}/charges`, {
  method: "POST",
  body: JSON.stringify({ cents: 1999 }),
  retry: { idempotencyKey: true },
});
const receipt = await response.json();
console.log(`charged ${receipt.charge} time; the receipt is a replay: ${receipt.replayed}`);
