import "./engine.js";
import { createFetch, fetch, Policy, retry, retryInfo, transient } from "relance";
import { exercisePage } from "./page.js";

exercisePage({ createFetch, fetch, Policy, retry, retryInfo, transient });
