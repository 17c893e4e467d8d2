// Loads the Rust core on first use, and carries text to and from it. `src/host.rs` is the other side.

import { instantiate } from "#engine";
import { Slot } from "../generated/enums.js";
import { now } from "./realm.js";
import type { Core, Imports } from "./types.js";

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
  cost(index: number): number;
  originKey(): number;
  /** Puts a guard in its slot, and gives the length of its line, or -1 if there is none. */
  reach(guard: number, index: number): number;
  line(ask: number, ticket: number): number;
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

const imports: Imports = {
  host: {
    now: () => (host ? host.now() : now()),
    seed: () => Math.random() * 2 ** 53,
    count: (index, amount) => host?.count(index, amount),
    cost: (index) => host?.cost(index),
    origin: () => host?.originKey(),
    reach: (guard, index) => host?.reach(guard, index),
    line: (ask, ticket) => host?.line(ask, ticket),
    read,
    write: (start, length) => said.push(text(start, length)),
    emit: (number) => said.push(number),
    item: (index) => numeric(offered(`${index}`)),
  },
};

/** The fallback on its way, where WebAssembly was refused. */
export let loading: Promise<void> | undefined;

function adopt(engine: Core): void {
  // The module never allocates, so its memory never moves.
  memory = new Uint8Array(engine.memory.buffer);
  figures = new Float64Array(memory.buffer, engine.bound(Slot.Figures, false));
  core = engine;
}

const ADVICE = 'import "relance/no-wasm" in place of "relance"';

function start(): void {
  const engine = instantiate(imports);
  if (!("then" in engine)) {
    adopt(engine);
    return;
  }
  loading = engine.then(adopt, (cause) => {
    loading = undefined;
    throw new Error(`WebAssembly is refused here, and the fallback did not load; ${ADVICE}`, {
      cause,
    });
  });
  // Only a call that waits for it need hear of a failure.
  loading.catch(() => {});
}

/** Whether the core is there. If not, it is `loading`. */
export function load(): boolean {
  if (!(core || loading)) start();
  return core !== undefined;
}

/** For what must answer at once. */
export function need(): void {
  if (load()) return;
  throw new Error(
    `WebAssembly is refused here, and the fallback is still loading; await a call first, or ${ADVICE}`,
  );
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

/** Lists of names that the core has, in its order. */
export enum List {
  Settings,
  Breaker,
  Reasons,
  RateLimit,
  Credentials,
}

const lists: string[][] = [];

export function names(list: List): string[] {
  if (!lists[list]) {
    need();
    core.names(list);
    lists[list] = answer();
  }
  return lists[list];
}

/** No setting takes NaN, so it stands for every other type. */
export function numeric(value: unknown): number {
  return typeof value === "number" ? value : Number.NaN;
}
