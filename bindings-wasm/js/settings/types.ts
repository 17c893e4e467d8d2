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
