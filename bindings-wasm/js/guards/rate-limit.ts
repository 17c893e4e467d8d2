import { core, List, numeric } from "../engine/core.js";
import { Slot } from "../generated/enums.js";
import { check, copyOptions, FUNCTION, refused, setEach } from "../settings/checks.js";
import { type Fleet, share } from "./fleet.js";
import { Guard } from "./guard.js";

export interface RateLimitOptions {
  /** How much it admits in each `perMs`. Default: what it learns from 429s and quota headers. */
  limit?: number | undefined;
  /** Default: 1,000. */
  perMs?: number | undefined;
  /** How much may go at once after a lull. Default: 1. */
  burst?: number | undefined;
  /** How many calls may wait. Default: any number. */
  queue?: number | undefined;
  /** What an attempt uses of the limit, given the arguments of `fetch` or of a wrapped function. */
  // biome-ignore lint/suspicious/noExplicitAny: one limit can serve functions of any signature
  cost?: ((...parameters: any[]) => number) | undefined;
  /** A `Store` from `relance/redis`. The quota then belongs to all its users. */
  store?: Fleet | undefined;
}

/** Makes every attempt take its turn: first come first served, with retries ahead. */
export class RateLimit {
  /** @internal */
  readonly guard: Guard;
  private readonly cost: RateLimitOptions["cost"];

  constructor(options?: RateLimitOptions) {
    const { cost, store, ...settings } = copyOptions(options);
    if (cost != null) check("cost", cost, FUNCTION);
    this.cost = cost;
    this.guard = new Guard(Slot.RateLimit, () => {
      core.draftRateLimit(!!cost);
      setEach(settings, List.RateLimit, core.setRateLimit, "cost");
      if (!core.newRateLimit()) throw refused(settings);
    });
    this.guard.check();
    share(store, this.guard, false);
  }

  /** How much it admits in a second, or undefined until it knows of a limit. */
  get rate(): number | undefined {
    this.guard.reach();
    return core.rate() || undefined;
  }

  /** How many calls wait for a turn. */
  get waiting(): number {
    return this.guard.line.size;
  }

  /** Forgets all that it has learnt, and every turn taken. */
  reset(): void {
    this.guard.reset();
  }

  /** @internal */
  costOf(parameters: unknown[]): number {
    const estimate = this.cost;
    if (!estimate) return 1;
    const cost = estimate(...parameters);
    if (!core.isCost(numeric(cost))) throw refused({ cost });
    return cost;
  }
}
