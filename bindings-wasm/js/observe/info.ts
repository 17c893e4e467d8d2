import { List, names } from "../engine/core.js";
import { shared } from "../engine/realm.js";
import { causes } from "../errors/faults.js";
import type { RetryInfo } from "./types.js";

/** How the call that gave this error or response went, or undefined if no attempt failed. */
export function retryInfo(errorOrResponse: unknown): RetryInfo | undefined {
  return shared.endings.get(errorOrResponse as object)?.[0];
}

/** Keeps `info` beside `subject`, which may be frozen. A primitive can have none. */
export function remember(subject: unknown, info: RetryInfo, call: number): void {
  const [inner, innerCall = 0] = shared.endings.get(subject as object) ?? [];
  // An inner policy has more to tell than "one attempt".
  if (info.attempts === 1 && innerCall > call && inner?.reason === info.reason) return;
  if (Object(subject) === subject) shared.endings.set(subject as object, [info, call]);
}

/**
 * The index of the reason for which a call that began after call `since` gave up on `subject`, or
 * on what it wraps. Otherwise -1.
 */
export function innerReason(subject: unknown, since: number): number {
  for (const link of causes(subject)) {
    const [info, call = 0] = shared.endings.get(link) ?? shared.endings.get(link.response) ?? [];
    if (info?.reason && call > since) return names(List.Reasons).indexOf(info.reason);
  }
  return -1;
}
