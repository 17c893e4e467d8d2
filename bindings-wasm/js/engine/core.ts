// Loads the Rust core on first use, and carries text to and from it. `src/host.rs` is the other side.

import { instantiate } from "#engine";
import { Slot } from "../generated/enums.js";
import { now } from "./realm.js";
import type { Core } from "./types.js";

/** Gives the text, or the item of a list, that the core asks for. */
type Offer = (name: string) => unknown;

/** Undefined until `load` has run. */
export let core: Core;
export let memory: Uint8Array;
export let figures: Float64Array;

/** The call that the core is working on. */
export interface Host {
  now(): number;
  count(index: number, amount: number): void;
}

let host: Host | undefined;

export function serve(call: Host | undefined): void {
  host = call;
}

let offered: Offer;
let said: (string | number)[] = [];

// The core's text is ASCII, and jsdom has no TextDecoder.
function text(start: number, length: number): string {
  let result = "";
  for (let at = start; at < start + length; at++) {
    result += String.fromCharCode(memory[at] as number);
  }
  return result;
}

function read(name: number, nameLength: number, into: number, capacity: number): number {
  let value: string;
  try {
    const found = offered(text(name, nameLength));
    if (found == null) return -1;
    value = String(found);
  } catch {
    // The headers of somebody else's error can throw, and nothing may unwind through the core.
    return -1;
  }
  const length = Math.min(value.length, capacity);
  for (let index = 0; index < length; index++) {
    const code = value.charCodeAt(index);
    memory[into + index] = code < 128 ? code : 63;
  }
  return length;
}

export function load(): void {
  if (core) return;
  core = instantiate({
    host: {
      now: () => (host ? host.now() : now()),
      count: (index, amount) => host?.count(index, amount),
      seed: freshSeed,
      read,
      write: (start, length) => said.push(text(start, length)),
      emit: (number) => said.push(number),
      item: (index) => numeric(offered(`${index}`)),
    },
  });
  // The module never allocates, so its memory never moves.
  memory = new Uint8Array(core.memory.buffer);
  figures = new Float64Array(memory.buffer, core.bound(Slot.Figures, false));
}

export function offer(lookup: Offer): void {
  offered = lookup;
}

const nothing: never[] = [];

/** What the core has said since this was last called. */
export function answer<T extends string | number = string>(): T[] {
  if (said.length === 0) return nothing;
  const pieces = said;
  said = [];
  return pieces as T[];
}

/** A policy's settings, a breaker's settings, or the statistics' reasons, in the core's order. */
export enum List {
  Settings,
  Breaker,
  Reasons,
}

const lists: string[][] = [];

export function names(list: List): string[] {
  if (!lists[list]) {
    load();
    core.names(list);
    lists[list] = answer();
  }
  return lists[list];
}

/** No setting takes NaN, so it stands for every other type. */
export function numeric(value: unknown): number {
  return typeof value === "number" ? value : Number.NaN;
}

export function freshSeed(): number {
  return Math.random() * 2 ** 53;
}
