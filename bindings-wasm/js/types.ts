import type { Breaker } from "./breaker.js";
import type { Budget } from "./budget.js";
import type { Bulkhead } from "./bulkhead.js";

export type Awaitable<T> = T | PromiseLike<T>;

/** Why a call gave up. */
export type Reason =
  | "attempts"
  | "deadline"
  | "permanent"
  | "not_idempotent"
  | "body_not_replayable"
  | "retry_after_too_long"
  | "budget"
  | "circuit_open"
  | "bulkhead_full";

/** What the retried function is given. */
export interface Attempt {
  /** Counts from 1. */
  readonly attempt: number;
  /** Aborts when the caller's signal does, or when this attempt runs out of time. */
  readonly signal: AbortSignal;
}

export type Operation<T> = (attempt: Attempt) => Awaitable<T>;

/** The portable part of a policy: what `toJSON` writes, and Python and Rust can read. */
export interface Settings {
  /** Counts the first call. Default: 4. */
  attempts?: number | "unlimited" | undefined;
  /** Default: `"exponential"`. */
  backoff?: "exponential" | "linear" | "constant" | "fibonacci" | undefined;
  /** The first delay, before jitter. Default: 500. */
  delayMs?: number | undefined;
  /** Default: 2. */
  multiplier?: number | undefined;
  /** Default: 30,000, or `delayMs` if that is larger. */
  maxDelayMs?: number | undefined;
  /** Default: 0. */
  minDelayMs?: number | undefined;
  /** A number is a fraction: 0.2 is ±20%. Default: `"full"`. */
  jitter?: "full" | "equal" | "decorrelated" | "none" | number | undefined;
  /** Limits the whole call, attempts and waits. */
  deadlineMs?: number | undefined;
  /** Limits each attempt. */
  attemptTimeoutMs?: number | undefined;
  /** Grows the timeout from one attempt to the next. Default: 1. */
  timeoutMultiplier?: number | undefined;
  /** A server that asks for a longer wait ends the call. Default: 60,000. */
  maxRetryAfterMs?: number | undefined;
  /** Fixes the jitter, for tests. */
  seed?: number | undefined;
}

export type ErrorClass = abstract new (...parameters: never[]) => Error;

/** `T` is the result of an attempt, and `F` that of the fallback. */
export interface Options<T = unknown, F = never> extends Omit<Settings, "backoff"> {
  /** A name, or a function from the failed attempt's number to a delay, still capped and jittered. */
  backoff?: Settings["backoff"] | ((attempt: number) => number);
  /** Names the policy in events and telemetry. */
  name?: string | undefined;
  /** Replaces the rule for which errors are retried. */
  retryOn?: ((error: unknown) => Awaitable<boolean>) | ErrorClass | ErrorClass[] | undefined;
  /** Polls: a result for which this is false is retried, and running out throws `GaveUp`. */
  until?: ((result: T) => Awaitable<boolean>) | undefined;
  onRetry?: ((event: RetryEvent<T>) => unknown) | undefined;
  onGiveUp?: ((event: RetryEvent<T>) => unknown) | undefined;
  /** Gets the final error, and gives the result. It never sees cancellation. */
  fallback?: ((error: unknown) => Awaitable<F>) | undefined;
  /** Says that the request is safe to repeat, whatever its method. */
  idempotent?: boolean | undefined;
  budget?: Budget | false | undefined;
  breaker?: Breaker | undefined;
  bulkhead?: Bulkhead | undefined;
  /** Ends the call at once, with the signal's reason. */
  signal?: AbortSignal | null | undefined;
  /** Lets the process exit during a wait. */
  unref?: boolean | undefined;
}

/** What `onRetry` and `onGiveUp` are given. It has one of `error`, `response` and `result`. */
export interface RetryEvent<T = unknown> {
  readonly name: string | undefined;
  /** The attempt that failed, or 0 if the first was refused. */
  readonly attempt: number;
  /** The wait that follows, on a retry. */
  readonly delayMs: number | undefined;
  /** The waits so far. */
  readonly waitedMs: number;
  /** Why the call ends, on giving up. */
  readonly reason: Reason | undefined;
  readonly error?: unknown;
  readonly response?: Response;
  /** The result that `until` turned down. */
  readonly result?: T;
}

export interface RetryInfo {
  readonly attempts: number;
  readonly waitedMs: number;
  /** Undefined for a response that succeeded in the end. */
  readonly reason: Reason | undefined;
  /** How long the last failure asked to wait. */
  readonly retryAfterMs: number | undefined;
}

export interface Stats {
  calls: number;
  retries: number;
  giveUps: Partial<Record<Reason, number>>;
}
