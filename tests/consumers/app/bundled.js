import "./engine.js";
import {
  Breaker,
  createFetch,
  fetch,
  Policy,
  RateLimit,
  retry,
  retryInfo,
  transient,
} from "relance";
import { exercisePage } from "./page.js";

exercisePage({ Breaker, createFetch, fetch, Policy, RateLimit, retry, retryInfo, transient });
