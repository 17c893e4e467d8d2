import { realm } from "../engine/realm.js";

/** Each function here returns another that stops its timer. */
export function after(ms: number, wake: () => void, unref?: boolean): () => void {
  const timer = setTimeout(wake, Math.ceil(ms));
  if (unref) timer.unref?.();
  return () => clearTimeout(timer);
}

export function sleep(ms: number, wake: () => void, unref: boolean | undefined): () => void {
  return realm.simulation?.sleep(ms, wake) ?? after(ms, wake, unref);
}

/** Runs beside an attempt, which takes real time also when time is virtual. */
export function limit(ms: number, expire: () => void, unref?: boolean): () => void {
  return realm.simulation?.limit(ms, expire) ?? after(ms, expire, unref);
}
