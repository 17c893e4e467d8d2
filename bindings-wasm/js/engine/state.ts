import type { Slot } from "../generated/enums.js";
import { core, memory } from "./core.js";

const residents: (State | undefined)[] = [];
const views: Int32Array[] = [];

/** Memory of its own would cost a state more than all the rest of a call, so a few share a block. */
const BLOCK_BYTES = 8192;
let block = new Int32Array(0);
let used = 0;

/** A few that calls have left, since even a view of a block costs more than a step. */
const spares: Int32Array[] = [];
const MOST_SPARES = 128;

function allocate(words: number): Int32Array {
  if (spares[0]?.length === words) return spares.pop() as Int32Array;
  if (used + words > block.length) {
    block = new Int32Array(Math.max(words, BLOCK_BYTES / 4));
    used = 0;
  }
  used += words;
  return new Int32Array(block.buffer, 4 * (used - words), words);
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
  private words: Int32Array | undefined = undefined;

  constructor(readonly slot: Slot) {}

  /** Gives it the slot. A new state is then filled by an export of the core. */
  enter(): void {
    const { slot } = this;
    const resident = residents[slot];
    if (resident === this) return;
    views[slot] ??= viewOf(slot);
    const view = views[slot];
    if (resident) {
      resident.words ??= allocate(view.length);
      resident.words.set(view);
    }
    // The stack can run out at any call, and the slot must then be nobody's.
    residents[slot] = undefined;
    if (this.words) view.set(this.words);
    residents[slot] = this;
  }

  /** Its words, while it has the slot. */
  get view(): Int32Array {
    return views[this.slot] as Int32Array;
  }

  /** A call will not be used again, so it need not be saved. */
  leave(): void {
    if (this.words && spares.length < MOST_SPARES) spares.push(this.words);
    this.words = undefined;
    if (residents[this.slot] === this) residents[this.slot] = undefined;
  }
}
