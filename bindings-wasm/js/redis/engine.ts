// One instance of the Rust module in `store/`, which holds one guard's member.

import type * as Bound from "../generated/relance_wasm_store.js";
import { instantiate } from "../generated/store.js";

type Exports = Omit<typeof Bound, "default" | "initSync"> & { memory: { buffer: ArrayBuffer } };

export class Engine {
  readonly core: Exports;
  /** The numbers that the core's next call reads. */
  offered: number[] = [];
  private said: (string | number)[] = [];

  constructor() {
    const host = {
      item: (index: number) => this.offered[index] ?? 0,
      emit: (number: number) => this.said.push(number),
      write: (start: number, length: number) => {
        const bytes = new Uint8Array(this.core.memory.buffer, start, length);
        this.said.push(String.fromCharCode(...bytes));
      },
    };
    this.core = instantiate({ host }) as Exports;
  }

  /** What the core has said since this was last called. */
  answer<T extends (string | number)[]>(): T {
    return this.said.splice(0) as T;
  }
}
