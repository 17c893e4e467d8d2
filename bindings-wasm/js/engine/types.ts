import type * as Bound from "../generated/relance_wasm.js";

/** The exports of the Rust crate beside this folder. A `boolean` comes back as 0 or 1. */
export type Core = Omit<typeof Bound, "default" | "initSync"> & {
  memory: { buffer: ArrayBuffer };
};

export type Imports = { host: Record<string, (...numbers: number[]) => unknown> };
