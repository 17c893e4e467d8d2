import { core, load, memory } from "./core.js";

/** As numbered in `src/slots.rs`. */
export enum Slot {
  Call,
  Budget,
  Table,
  Breaker,
  Bulkhead,
}

const residents: (State | undefined)[] = [];
const views: Uint8Array[] = [];

/**
 * One of the core's states. It stays in its slot until another needs the place, and then waits
 * as bytes on the JavaScript heap, so there is nothing to free.
 */
export class State {
  private bytes: Uint8Array | undefined;

  constructor(private readonly slot: Slot) {}

  /** Gives it the slot. A new state is then filled by an export of the core. */
  enter(): void {
    const { slot } = this;
    const resident = residents[slot];
    if (resident === this) return;
    residents[slot] = this;
    load();
    views[slot] ??= memory.subarray(core.bound(slot, false), core.bound(slot, true));
    const view = views[slot];
    if (resident?.bytes) resident.bytes.set(view);
    else if (resident) resident.bytes = view.slice();
    if (this.bytes) view.set(this.bytes);
  }

  /** It will not be used again, so it need not be saved. */
  leave(): void {
    if (residents[this.slot] === this) residents[this.slot] = undefined;
  }
}
