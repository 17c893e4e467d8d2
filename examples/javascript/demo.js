// A GET rides out a 503, a reset connection and a rate limit.

import { createFetch, retryInfo } from "relance";
import { api } from "./stand-in.js";

const fetch = createFetch({
  delayMs: 200,
  onRetry({ attempt, delayMs, response, error }) {
    const failure = response?.status ?? error.cause.code;
    console.log(`attempt ${attempt} failed with ${failure}; retrying in ${Math.round(delayMs)} ms`);
  },
});

const response = await fetch(await api("503,reset,429:retry-after=1,200"));
console.log(`Node: ${response.status} after ${retryInfo(response).attempts} attempts`);
