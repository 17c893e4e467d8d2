import type { RetryInfo } from "../observe/types.js";
import { copyOptions, describe, refuseOthers } from "../settings/checks.js";

/** Throw it to ask for another attempt, whatever `retryOn` says. The policy's limits still hold. */
export class TryAgain extends Error {
  override readonly name = "TryAgain";
  readonly retryAfterMs: number | undefined;

  constructor(options?: { afterMs?: number | undefined }) {
    super("another attempt was asked for");
    const { afterMs, ...others } = copyOptions(options);
    refuseOthers(others, ["afterMs"]);
    if (afterMs !== undefined && !(typeof afterMs === "number" && afterMs >= 0)) {
      throw new TypeError(
        `afterMs must be a number that is not negative, got ${describe(afterMs)}`,
      );
    }
    this.retryAfterMs = afterMs;
  }
}

/** Polling ran out before `until` accepted a result. */
export class GaveUp<T = unknown> extends Error {
  override readonly name = "GaveUp";
  /** The last result. It is not enumerable, so that logging the error does not print it. */
  declare readonly result: T;

  constructor(result: T) {
    super("gave up before the result was ready");
    Object.defineProperty(this, "result", { value: result });
  }
}

/** The breaker refused the call's first attempt. */
export class CircuitOpen extends Error {
  override readonly name = "CircuitOpen";

  /** @param retryAfterMs How long it stays open, unless it was forced open. */
  constructor(readonly retryAfterMs?: number) {
    super("the circuit breaker is open");
  }
}

/** The bulkhead had no slot for the call's first attempt. */
export class BulkheadFull extends Error {
  override readonly name = "BulkheadFull";

  constructor() {
    super("the bulkhead is full");
  }
}

/** A rate limit had no turn for the call's first attempt. */
export class RateLimited extends Error {
  override readonly name = "RateLimited";

  /** @param retryAfterMs When the turn would have come, if that is known. */
  constructor(readonly retryAfterMs?: number) {
    super(
      "the rate limit has no turn for this call: it would come too late, the queue is full, or the cost is over the limit",
    );
  }
}

/** The error of a call whose first attempt a guard refused. */
export function refusal({ reason, retryAfterMs }: RetryInfo): Error {
  if (reason === "bulkhead_full") return new BulkheadFull();
  return reason === "circuit_open" ? new CircuitOpen(retryAfterMs) : new RateLimited(retryAfterMs);
}
