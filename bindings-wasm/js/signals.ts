const listeners = new WeakMap<AbortSignal, Set<Cancellable>>();

export interface Cancellable {
  cancel(): void;
}

function cancelAll(this: AbortSignal): void {
  for (const call of listeners.get(this) ?? []) call.cancel();
}

/** All the calls on one signal share a listener: Node warns of a leak from the eleventh. */
export function watch(signal: AbortSignal, call: Cancellable): void {
  let calls = listeners.get(signal);
  if (!calls) {
    calls = new Set();
    listeners.set(signal, calls);
  }
  if (calls.size === 0) signal.addEventListener("abort", cancelAll);
  calls.add(call);
}

export function unwatch(signal: AbortSignal, call: Cancellable): void {
  const calls = listeners.get(signal);
  if (calls?.delete(call) && calls.size === 0) signal.removeEventListener("abort", cancelAll);
}

type MaybeSignal = AbortSignal | null | undefined;

/** A signal that aborts when either does. */
export function either(first: MaybeSignal, second: MaybeSignal): AbortSignal | undefined {
  if (!first || !second) return first ?? second ?? undefined;
  if (AbortSignal.any) return AbortSignal.any([first, second]);
  // React Native, and Safari before 17.4.
  const controller = new AbortController();
  for (const signal of [first, second]) {
    if (signal.aborted) controller.abort(signal.reason);
    signal.addEventListener("abort", () => controller.abort(signal.reason), { once: true });
  }
  return controller.signal;
}
