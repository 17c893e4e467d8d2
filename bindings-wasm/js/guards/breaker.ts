import { answer, core, List } from "../engine/core.js";
import { Slot } from "../generated/enums.js";
import type { Circuit } from "../observe/types.js";
import { check, copyOptions, FUNCTION, refused, setEach } from "../settings/checks.js";
import { type Fleet, share } from "./fleet.js";
import { Guard, Keyed } from "./guard.js";

export interface BreakerOptions {
  /** Opens when this share of the window's attempts failed. Default: 0.5. */
  failureRate?: number | undefined;
  /** Default: 30,000. */
  windowMs?: number | undefined;
  /** The rate counts only from this many attempts. Default: 10. */
  minCalls?: number | undefined;
  /** Opens after this many failures in a row. */
  consecutiveFailures?: number | undefined;
  /** A success that took longer counts as a failure. */
  slowCallMs?: number | undefined;
  /** The first open time, which then doubles. Default: 5,000. */
  openForMs?: number | undefined;
  /** Default: 300,000. */
  maxOpenForMs?: number | undefined;
  /** How many attempts it admits when half open. Default: 1. */
  probes?: number | undefined;
  /** Default: 60,000. */
  probeTimeoutMs?: number | undefined;
  /** Gets each new state. What it throws fails the call that caused the change. */
  onChange?: ((state: Circuit) => unknown) | undefined;
  /** A `Store` from `relance/redis`. All its users then have one state, for every origin. */
  store?: Fleet | undefined;
}

/** A circuit breaker, to share among the policies that call one dependency. `fetch` has a state for each origin. */
export class Breaker {
  /** @internal The state of plain retries. */
  readonly guard: Guard;
  /** @internal */
  readonly onChange: BreakerOptions["onChange"];
  private readonly origins = new Keyed<string>();

  constructor(options?: BreakerOptions) {
    const { onChange, store, ...settings } = copyOptions(options);
    if (onChange != null) check("onChange", onChange, FUNCTION);
    this.onChange = onChange;
    this.guard = new Guard(Slot.Breaker, () => {
      core.draftBreaker();
      setEach(settings, List.Breaker, core.setBreaker, "onChange");
      if (!core.newBreaker()) throw refused(settings);
      this.origins.clear();
    });
    this.guard.check();
    share(store, this.guard, true, onChange);
  }

  /** The state that an attempt would meet now. Of several origins, it gives the worst. */
  get state(): Circuit {
    this.each((isFirst) => core.circuit(isFirst));
    return answer<Circuit>().pop() as Circuit;
  }

  /** Refuses every attempt until `reset`. */
  forceOpen(): void {
    this.force(true);
  }

  /** Closes it and forgets every failure. */
  reset(): void {
    this.force(false);
  }

  private force(open: boolean): void {
    const before = this.state;
    this.each(() => core.force(open));
    const { state } = this;
    if (state !== before) this.onChange?.(state);
  }

  private each(visit: (isFirst: boolean) => void): void {
    this.guard.reach();
    visit(true);
    for (const guard of this.origins.values()) {
      guard.reach();
      visit(false);
    }
  }

  /** @internal */
  reach(origin: string | undefined): Guard {
    const { guard, origins } = this;
    if (origin === undefined || guard.touch) return guard.reach();
    if (guard.isStale) guard.reach();
    if (!origins.has(origin)) {
      origins.sweep(core.breakerIsAtRest);
      guard.reach();
      core.sibling(false);
      origins.set(origin, new Guard(Slot.Breaker, () => core.sibling(true)));
    }
    return (origins.get(origin) as Guard).reach();
  }
}
