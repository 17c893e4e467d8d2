import { load, need } from "../engine/core.js";
import { now, realm, type Simulation } from "../engine/realm.js";
import { State } from "../engine/state.js";
import type { Slot } from "../generated/enums.js";
import { Line } from "./line.js";

/** A guard's state, and the calls that wait for it. */
export class Guard extends State {
  readonly line = new Line();
  /** With a store, tells that of each use. */
  touch: (() => void) | undefined;
  /** The time that it was filled under, or null if it never was. */
  private era: Simulation | undefined | null = null;

  /** @param fill Makes a new state in the slot, or throws for a bad setting. */
  constructor(
    slot: Slot,
    private readonly fill: () => void,
    private readonly isRenewed = true,
  ) {
    super(slot);
  }

  /** Checks its settings now, unless the core is still on its way. */
  check(): void {
    if (load()) this.reach();
  }

  /** Each test on virtual time starts with fresh guards. */
  get isStale(): boolean {
    return this.era !== realm.simulation && (this.era === null || this.isRenewed);
  }

  /** Gives it the slot. */
  reach(): this {
    const { isStale } = this;
    if (isStale) need();
    this.touch?.();
    this.enter();
    if (!isStale) return this;
    this.fill();
    this.era = realm.simulation;
    // They take their places again.
    for (const waiter of this.line.values()) waiter.wake();
    this.line.clear();
    return this;
  }

  reset(): void {
    this.era = null;
    this.reach();
  }
}

/** Whether `value` is a guard of that kind. Not naming its class lets a bundler leave that out. */
export function isGuard(value: unknown, slot: Slot): boolean {
  const guard = (value as { guard?: unknown } | undefined)?.guard;
  return guard instanceof Guard && guard.slot === slot;
}

const SWEEP_INTERVAL_MS = 10_000;

/** A guard for each key that is in use. */
export class Keyed<K> extends Map<K, Guard> {
  private nextSweep = 0;

  /** From time to time, drops those that the core says are at rest. */
  sweep(isAtRest: () => boolean): void {
    const time = now();
    if (time < this.nextSweep) return;
    this.nextSweep = time + SWEEP_INTERVAL_MS;
    for (const [key, guard] of this) {
      if (guard.reach().line.size === 0 && isAtRest()) this.delete(key);
    }
  }
}

const salt = (Math.random() * 2 ** 32) >>> 0;

/** A 53-bit hash. It is salted, so that no origin can pick another's place. */
export function hash(key: string): number {
  let high = salt;
  let low = ~high;
  for (let index = 0; index < key.length; index++) {
    const code = key.charCodeAt(index);
    high = Math.imul(high ^ code, 0x9e3779b1);
    low = Math.imul(low ^ code, 0x85ebca6b) ^ (high >>> 15);
    high ^= low >>> 13;
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}
