import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { createFetch, RateLimit } from "../../relance.js";

const retrying = () => ({
  fetch: createFetch({ idempotent: true, rateLimit: new RateLimit() }),
  maxRetries: 0,
});

export const openai = new OpenAI(retrying());
export const anthropic = new Anthropic(retrying());
