import type { Classification } from "../errors/index.js";
import type { Breaker } from "../guards/breaker.js";
import type { Budget } from "../guards/budget.js";
import type { Bulkhead } from "../guards/bulkhead.js";
import type { Hedge } from "../guards/hedge.js";
import type { RateLimit } from "../guards/rate-limit.js";
import type { RetryEvent } from "../observe/types.js";
import type { Settings } from "../settings/types.js";

export type Awaitable<T> = T | PromiseLike<T>;

/** What the retried function is given. */
export interface Attempt {
  /** Counts from 1. */
  readonly attempt: number;
  /** Aborts when the caller's signal does, or when this attempt runs out of time. */
  readonly signal: AbortSignal;
}

export type Operation<T> = (attempt: Attempt) => Awaitable<T>;

export type ErrorClass = abstract new (...parameters: never[]) => Error;

/** `T` is the result of an attempt, and `F` that of the fallback. */
export interface Options<T = unknown, F = never> extends Omit<Settings, "backoff"> {
  /** A name, or a function from the failed attempt's number to a delay, still capped and jittered. */
  backoff?: Settings["backoff"] | ((attempt: number) => number);
  /** Names the policy in events and telemetry. */
  name?: string | undefined;
  /** Replaces the rule for which errors are retried. */
  retryOn?: ((error: unknown) => Awaitable<boolean>) | ErrorClass | ErrorClass[] | undefined;
  /** Adds to what is known of errors. It lifts no rule on what is safe to repeat. */
  classify?: ((error: unknown) => Classification) | undefined;
  /** Polls: a result for which this is false is retried, and running out throws `GaveUp`. */
  until?: ((result: T) => Awaitable<boolean>) | undefined;
  onRetry?: ((event: RetryEvent<T>) => unknown) | undefined;
  onGiveUp?: ((event: RetryEvent<T>) => unknown) | undefined;
  /** Gets every event: those two, a budget that runs dry, a change of the breaker, and the rest. */
  onEvent?: ((event: RetryEvent<T>) => unknown) | undefined;
  /** Gets the final error, and gives the result. It never sees cancellation. */
  fallback?: ((error: unknown) => Awaitable<F>) | undefined;
  /** Says that the request is safe to repeat, whatever its method. */
  idempotent?: boolean | undefined;
  budget?: Budget | false | undefined;
  breaker?: Breaker | undefined;
  bulkhead?: Bulkhead | undefined;
  rateLimit?: RateLimit | readonly RateLimit[] | undefined;
  hedge?: Hedge | undefined;
  /** Ends the call at once, with the signal's reason. */
  signal?: AbortSignal | null | undefined;
  /** Lets the process exit during a wait. */
  unref?: boolean | undefined;
}
