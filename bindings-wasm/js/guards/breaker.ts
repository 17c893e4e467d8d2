import { answer, core, List, names, numeric } from "../engine/core.js";
import { State } from "../engine/state.js";
import { Slot } from "../generated/enums.js";
import type { Circuit } from "../observe/types.js";
import { check, copyOptions, FUNCTION, refused, unknown } from "../settings/checks.js";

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
}

/** A circuit breaker, to share among the policies that call one dependency. */
export class Breaker {
  private readonly memory = new State(Slot.Breaker);
  /** @internal */
  readonly onChange: BreakerOptions["onChange"];

  constructor(options?: BreakerOptions) {
    const { onChange, ...settings } = copyOptions(options);
    if (onChange != null) check("onChange", onChange, FUNCTION);
    this.onChange = onChange;
    const valid = names(List.Breaker);
    core.draftBreaker();
    for (const [name, value] of Object.entries(settings)) {
      const index = valid.indexOf(name);
      if (index < 0) throw unknown(name, [...valid, "onChange"]);
      if (value != null && !core.setBreaker(index, numeric(value))) throw refused(settings);
    }
    this.memory.enter();
    if (!core.newBreaker()) throw refused(settings);
  }

  /** The state that an attempt would meet now. */
  get state(): Circuit {
    this.memory.enter();
    core.circuit();
    return answer<Circuit>()[0] as Circuit;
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
    this.memory.enter();
    if (core.force(open)) this.onChange?.(this.state);
  }

  /** @internal */
  enter(): void {
    this.memory.enter();
  }
}
