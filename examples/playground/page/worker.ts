import { initSync, simulate } from "../generated/relance_playground.js";
import type { Job, Reply } from "./types.js";

function answer({ core, job }: { core: WebAssembly.Module; job: Job }): Reply {
  try {
    initSync({ module: core });
    return { simulation: JSON.parse(simulate(job.policy, job.fault)) };
  } catch (error) {
    return { problem: `The simulator failed: ${(error as Error).message}` };
  }
}

addEventListener("message", ({ data }) => postMessage(answer(data)));
