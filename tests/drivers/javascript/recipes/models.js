import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { createFetch } from "../../relance.js";

// A completion is a POST, but making one twice does no harm beyond its price.
const fetch = createFetch({ idempotent: true });

// The SDKs' own retries are off, so that one policy counts the attempts.
export const openai = new OpenAI({ fetch, maxRetries: 0 });
export const anthropic = new Anthropic({ fetch, maxRetries: 0 });
