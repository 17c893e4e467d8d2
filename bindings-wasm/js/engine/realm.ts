import type { RetryEvent, RetryInfo } from "../observe/types.js";

/** What `relance/testing` puts in place of time and of a healthy dependency. */
export interface Simulation {
  now: number;
  /** Returns a function that cancels the sleep. */
  sleep(ms: number, wake: () => void): () => void;
  /** Runs before each attempt, and throws the injected faults. */
  inject(): void;
}

/** Hears of a retry, or of giving up if the event has a reason. */
export type Observer = (event: RetryEvent, origin: string | undefined) => void;

interface Shared {
  /** Counts calls as they begin, which tells whether one ran inside another's attempt. */
  calls: number;
  endings: WeakMap<object, [info: RetryInfo, call: number]>;
  observers: Set<Observer>;
  simulation: Simulation | undefined;
  /** How far virtual time has run ahead. Keeping it stops the clock from ever going back. */
  skew: number;
  /** Set while one of our clients calls a replaced global `fetch`, which may lead back to us. */
  delegating: boolean;
}

const key = Symbol.for("relance.1");
const home = globalThis as { [key]?: Shared };
home[key] ??= {
  calls: 0,
  endings: new WeakMap(),
  observers: new Set(),
  simulation: undefined,
  skew: 0,
  delegating: false,
};

/** Each entry point is a bundle of its own, so what they share lives on the global object. */
export const shared: Shared = home[key];

/** Milliseconds on the monotonic clock. */
export function now(): number {
  return shared.simulation?.now ?? performance.now() + shared.skew;
}
