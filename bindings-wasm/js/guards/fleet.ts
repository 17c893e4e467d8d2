// What a guard knows of a store. All the rest is in `relance/redis`, which only its users load.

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
  attach(guard: Shared, isBreaker: boolean, onChange?: OnChange): void;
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
  store.attach(guard, isBreaker, onChange);
}
