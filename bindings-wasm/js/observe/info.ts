import { carriedBy } from "../call/nesting.js";
import { realm } from "../engine/realm.js";
import type { RetryInfo } from "./types.js";

/**
 * How the call that gave this error or response went, or undefined if no attempt failed. An error
 * that wraps one of them, as an SDK's does, gives the same.
 */
export function retryInfo(errorOrResponse: unknown): RetryInfo | undefined {
  const subjects = [errorOrResponse, ...carriedBy(errorOrResponse)];
  return subjects.map((subject) => realm.endings.get(subject as object)?.info).find(Boolean);
}
