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
  | "bulkhead_full"
  | "rate_limited";

export type Circuit = "closed" | "open" | "half_open" | "forced_open";

/** What a hook is given. A retry or a give-up has one of `error`, `response` and `result`. */
export interface RetryEvent<T = unknown> {
  readonly kind:
    | "retry"
    | "give_up"
    | "dry_spell"
    | "breaker"
    | "queued"
    | "throttled"
    | "hedge"
    | "hedge_won"
    | "hedge_held";
  readonly name: string | undefined;
  /** The attempt that failed, or 0 if the first was refused. */
  readonly attempt: number;
  /** The wait that follows a retry, or the time in line of an attempt that was queued. */
  readonly delayMs: number | undefined;
  /** The waits so far. */
  readonly waitedMs: number;
  /** The time in line for turns and slots so far. */
  readonly queuedMs: number;
  /** How many such calls a second were admitted when it last stood in line, if that is known. */
  readonly rate: number | undefined;
  /** Why the call ends, on giving up. */
  readonly reason: Reason | undefined;
  /** The state to which the call moved the breaker. */
  readonly state?: Circuit;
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
  hedges: number;
  hedgesWon: number;
  /** The hedges that were due, and were not sent. */
  hedgesHeld: number;
  /** The time that calls have spent in line for turns and slots. */
  queuedMs: number;
}
