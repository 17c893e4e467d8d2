// Prints one subject's overhead per call, in nanoseconds. Each subject gets a process of its own,
// so that none inherits what the compiler learnt from another.

import { measure } from "mitata";
import { CASES } from "./cases.js";

const [index, subject] = process.argv.slice(2);
const row = CASES[index];
const batch = Math.ceil(500 / row.calls);

async function time(call, seconds) {
  const loop = async () => {
    for (let turn = 0; turn < batch; turn++) await call(turn);
  };
  const { p50 } = await measure(loop, { min_cpu_time: seconds * 1e9, batch_threshold: 0 });
  return p50 / batch / row.calls;
}

const bare = await time(row.bare(), 0.15);
const call = await (row.rivals[subject]?.setUp ?? row.ours)();
await time(call, 0.15);
console.log((await time(call, 0.35)) - bare);
