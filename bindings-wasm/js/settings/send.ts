// The core has one policy's settings in force at a time. Call after call brings the same ones, so
// they are sent, and validated, only when they differ.

import { core, List, names, numeric, offer } from "../engine/core.js";
import { refused } from "./checks.js";

type AnyOptions = { until?: unknown; statuses?: readonly number[] | undefined };

const NOTHING = -1;
const POLLS = 1 << 29;

/** The last value staged for each of the core's settings. */
const values: unknown[] = [];
let statuses: AnyOptions["statuses"];
/** A bit for each of `values` that is in force. */
let inForce = NOTHING;
/** Whether the settings in force limit time. */
export let isTimed = false;

/** Changes whenever the settings in force do. */
export let edition = 0;

/** Notes a setting's value, and returns its bit. */
export function stage(index: number, value: unknown): number {
  if (values[index] !== value) {
    values[index] = value;
    inForce = NOTHING;
  }
  return 1 << index;
}

/** Puts in force the staged settings whose bits are `given`. `hasMore` says that there are other options. */
export function commit(given: number, options: AnyOptions, hasMore: boolean): void {
  const wanted = hasMore && options.until ? given | POLLS : given;
  const listed = hasMore ? (options.statuses ?? undefined) : undefined;
  if (wanted !== inForce || listed !== statuses) send(wanted, options);
}

function send(wanted: number, options: AnyOptions): void {
  inForce = NOTHING;
  edition++;
  core.draft(wanted >= POLLS);
  for (let index = 0; index < values.length; index++) {
    if (wanted & (1 << index) && !set(index, values[index])) throw refused(options);
  }
  statuses = options.statuses ?? undefined;
  if (statuses) {
    offer((index) => statuses?.[+index]);
    if (!core.statuses(statuses.length)) throw refused(options);
  }
  const verdict = core.finish();
  if (!verdict) throw refused(options);
  isTimed = verdict === 2;
  inForce = wanted;
}

function set(index: number, value: unknown): boolean {
  if (typeof value === "function" && names(List.Settings)[index] === "backoff") return true;
  if (typeof value === "string") offer(() => value);
  return core.set(index, numeric(value), typeof value === "string");
}
