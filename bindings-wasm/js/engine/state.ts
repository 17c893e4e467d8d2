import type { Slot } from "../generated/enums.js";
import { core, memory } from "./core.js";

const residents: (State | undefined)[] = [];
const views: Int32Array[] = [];

/** Up to this many words, an array is quicker to make than a typed one, and smaller. */
const SMALL = 128;

function copy(from: Int32Array | number[], to: Int32Array | number[]): void {
  if (from.length > SMALL) (to as Int32Array).set(from);
  else for (let index = 0; index < from.length; index++) to[index] = from[index] as number;
}

function viewOf(slot: Slot): Int32Array {
  const start = core.bound(slot, false);
  return new Int32Array(memory.buffer, start, (core.bound(slot, true) - start) / 4);
}

/**
 * One of the core's states. It stays in its slot until another needs the place, and then waits
 * as bytes on the JavaScript heap, so there is nothing to free.
 */
export class State {
  private words: Int32Array | number[] | undefined;

  constructor(private readonly slot: Slot) {}

  /** Gives it the slot. A new state is then filled by an export of the core. */
  enter(): void {
    const { slot } = this;
    const resident = residents[slot];
    if (resident === this) return;
    views[slot] ??= viewOf(slot);
    const view = views[slot];
    if (resident) {
      resident.words ??= view.length > SMALL ? new Int32Array(view.length) : new Array(view.length);
      copy(view, resident.words);
    }
    // The stack can run out at any call, and the slot must then be nobody's.
    residents[slot] = undefined;
    if (this.words) copy(this.words, view);
    residents[slot] = this;
  }

  /** Its words, while it has the slot. */
  get view(): Int32Array {
    return views[this.slot] as Int32Array;
  }

  /** It will not be used again, so it need not be saved. */
  leave(): void {
    if (residents[this.slot] === this) residents[this.slot] = undefined;
  }
}
