import { core } from "../engine/core.js";
import { isCancellation, Rule, reportError, safely } from "../errors/faults.js";
import { planOf } from "./plan.js";

/**
 * Whether an error is known to be transient, and safe to retry. As `retryOn`, it narrows the
 * default rule to such errors.
 */
export function transient(error: unknown): boolean {
  if (safely(() => isCancellation(error))) return false;
  // That puts the default statuses in force.
  planOf({});
  reportError(error, false);
  return !!core.judge(Rule.Transient, -1);
}
