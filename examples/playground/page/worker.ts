import init, { simulate } from "../generated/relance_playground.js";
import type { Job, Reply } from "./types.js";

const ready = init();

async function answer({ policy, fault }: Job): Promise<Reply> {
  try {
    await ready;
    return { simulation: JSON.parse(simulate(policy, fault)) };
  } catch (error) {
    return { problem: (error as Error).message };
  }
}

addEventListener("message", async ({ data }) => postMessage(await answer(data)));
