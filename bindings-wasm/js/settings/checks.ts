// The errors for bad settings. The core words those for its own settings.

import { answer, core, type List, names, need, numeric, offer } from "../engine/core.js";

/** What an option must be, and the test of it. */
export type Check = [expected: string, test: (value: unknown) => boolean];

export const FUNCTION: Check = ["a function", (value) => typeof value === "function"];
export const BOOLEAN: Check = ["true or false", (value) => typeof value === "boolean"];

export function describe(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(describe).join(", ")}]`;
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  return Object(value) === value ? "an object" : String(value);
}

export function check(name: string, value: unknown, [expected, test]: Check): void {
  if (!test(value)) throw new TypeError(`${name} must be ${expected}, got ${describe(value)}`);
}

/** A copy, so that changing the options later changes nothing. */
export function copyOptions<T extends object>(options: T | undefined): T {
  if (options !== undefined && typeof options !== "object") {
    throw new TypeError(`options must be an object, got ${describe(options)}`);
  }
  // A copy of it would be empty, and silently mean the defaults.
  if (typeof (options as PromiseLike<T> | undefined)?.then === "function")
    throw new TypeError("options must be an object, got a promise; await it first");
  return { ...options } as T;
}

/** The error for the setting that the core has just refused. */
export function refused(options: object): TypeError {
  const pieces = answer();
  pieces.splice(4, 0, describe((options as Record<string, unknown>)[pieces[0] as string]));
  return new TypeError(pieces.join(""));
}

export function unknown(name: string, valid: Iterable<string>): TypeError {
  need();
  offer((asked) => (asked === "name" ? name : [...valid].join(" ")));
  core.unknown();
  const pieces = answer();
  // The core saw only the start of it, in ASCII.
  pieces[1] = name;
  return new TypeError(pieces.join(""));
}

export function refuseOthers(others: object, valid: string[]): void {
  for (const name of Object.keys(others)) throw unknown(name, valid);
}

/** @internal Gives the core each of a guard's settings, by its index in `list`. `own` and `store` are not the core's. */
export function setEach(
  settings: object,
  list: List,
  set: (index: number, value: number) => boolean,
  own: string,
): void {
  const valid = names(list);
  for (const [name, value] of Object.entries(settings)) {
    const index = valid.indexOf(name);
    if (index < 0) throw unknown(name, [...valid, own, "store"]);
    if (value != null && !set(index, numeric(value))) throw refused(settings);
  }
}
