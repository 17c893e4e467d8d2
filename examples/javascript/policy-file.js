// Reads the policy file that the Rust and Python examples read too.

import { readFileSync } from "node:fs";
import { createFetch, Policy } from "relance";
import { api } from "./stand-in.js";

const policy = new Policy(JSON.parse(readFileSync(new URL("../policy.json", import.meta.url))));
console.log("delays with seed 1:", policy.schedule(1));

const response = await createFetch({ policy })(await api("503,200"));
console.log(response.status);
