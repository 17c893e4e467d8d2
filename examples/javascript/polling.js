// Polls a job until it is done. Running out of time would throw GaveUp.

import { Policy } from "relance";
import { api } from "./stand-in.js";

const url = await api("202:times=2:body=pending,200:body=done");
const polling = new Policy({
  until: (state) => state === "done",
  deadlineMs: 60_000,
  delayMs: 100,
});

const state = await polling.run(async ({ signal }) => (await fetch(url, { signal })).text());
console.log(`${state} after ${polling.stats().retries + 1} polls`);
