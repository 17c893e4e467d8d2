import type { RetryEvent, RetryInfo } from "../observe/types.js";

/** What `relance/testing` puts in place of time and of a healthy dependency. */
export interface Simulation {
  now: number;
  /** Returns a function that cancels the sleep. */
  sleep(ms: number, wake: () => void): () => void;
  /** Like `sleep`, for a time limit, which does not make time pass. */
  limit(ms: number, expire: () => void): () => void;
  /** Runs before each attempt, and throws the injected faults. */
  inject(): void;
}

export type Observer = (event: RetryEvent, origin: string | undefined) => void;

/** What the core makes of a call for the attempt around it. Only the core reads the numbers. */
export type Report = [reason: number, kind: number, inherited: number, hint: number];

/** What a call leaves beside the error or the response that it gave. */
export interface Ending {
  readonly subject: unknown;
  readonly info: RetryInfo | undefined;
  readonly report: Report | undefined;
  /** The call's number, if it can be told from one that merely shared the failure. Otherwise 0. */
  readonly call: number;
}

/** A call that runs inside an attempt, or the reading of its response. */
export interface Inner {
  /** The attempt has run out of time. */
  expire(reason: unknown): void;
}

/** An attempt, as the calls inside it see it. */
export interface Scope {
  readonly attempt: number;
  /** When it runs out of time. */
  readonly endsAt: number | undefined;
  /** What it gave, once it has ended. */
  readonly kind: string | undefined;
  inner: Set<Inner> | undefined;
  /** How calls inside it ended, each with its `Tie` to a failure that does not carry it. */
  endings: Map<string, [Ending, number]> | undefined;
}

interface Realm {
  /** Numbers the calls as they begin. */
  calls: number;
  /** The attempt whose function, or whose signal's listener, is running right now. */
  scope: Scope | undefined;
  scopes: WeakMap<AbortSignal, Scope>;
  endings: WeakMap<object, Ending>;
  /** The highest `call` among the endings. */
  ended: number;
  observers: Set<Observer>;
  simulation: Simulation | undefined;
  /** The most attempts that a test suite lets any call make, or 0. */
  maxAttempts: number;
  /** How far virtual time has run ahead. Keeping it stops the clock from ever going back. */
  skew: number;
  /** Set while one of our clients calls a replaced global `fetch`, which may lead back to us. */
  delegating: boolean;
}

const key = Symbol.for("relance.2");
const home = globalThis as { [key]?: Realm };
home[key] ??= {
  calls: 0,
  scope: undefined,
  scopes: new WeakMap(),
  endings: new WeakMap(),
  ended: 0,
  observers: new Set(),
  simulation: undefined,
  maxAttempts: 0,
  skew: 0,
  delegating: false,
};

/** Each entry point is a bundle of its own, so what they share lives on the global object. */
export const realm: Realm = home[key];

/** Milliseconds on the monotonic clock. */
export function now(): number {
  return realm.simulation?.now ?? performance.now() + realm.skew;
}
