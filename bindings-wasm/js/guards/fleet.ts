// What a guard knows of a store. All the rest is in `relance/redis`, which only its users load.

import { State } from "../engine/state.js";
import { Slot } from "../generated/enums.js";
import type { Circuit } from "../observe/types.js";
import { check } from "../settings/checks.js";

/** A guard, as a store sees it. */
export interface Shared {
  touch: (() => void) | undefined;
  reach(): { readonly view: Int32Array };
}

export type OnChange = ((state: Circuit) => unknown) | undefined;

/** A `Store` from `relance/redis`. */
export interface Fleet {
  /** Guards call this themselves. */
  attach(guard: Shared, isBreaker: boolean, vacate: () => void, onChange?: OnChange): void;
}

/** @internal */
export function share(
  store: Fleet | undefined,
  guard: Shared,
  isBreaker: boolean,
  onChange?: OnChange,
): void {
  if (store == null) return;
  check("store", store, ["a Store from relance/redis", () => !!store.attach]);
  // A slot holds on to the last state in it, which could then never be collected.
  const nobody = new State(isBreaker ? Slot.Breaker : Slot.RateLimit);
  store.attach(guard, isBreaker, () => nobody.enter(), onChange);
}
