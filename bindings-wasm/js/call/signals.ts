export interface Cancellable {
  cancel(): void;
}

class Watchers extends Set<Cancellable> {
  readonly listener = (): void => {
    for (const call of this) call.cancel();
  };
}

const watchers = new WeakMap<AbortSignal, Watchers>();

/** All the calls on one signal share a listener: Node warns of a leak from the eleventh. */
export function watch(signal: AbortSignal, call: Cancellable): void {
  let calls = watchers.get(signal);
  if (!calls) {
    calls = new Watchers();
    watchers.set(signal, calls);
  }
  if (calls.size === 0) signal.addEventListener("abort", calls.listener);
  calls.add(call);
}

export function unwatch(signal: AbortSignal, call: Cancellable): void {
  const calls = watchers.get(signal);
  if (calls?.delete(call) && calls.size === 0) signal.removeEventListener("abort", calls.listener);
}

/** Node 20 collects an `AbortSignal.timeout` that only `AbortSignal.any` holds, and it never fires. */
const sources = new WeakMap<AbortSignal, AbortSignal[]>();

type MaybeSignal = AbortSignal | null | undefined;

/** A signal that aborts when either does. */
export function either(first: MaybeSignal, second: MaybeSignal): AbortSignal | undefined {
  if (!first || !second) return first ?? second ?? undefined;
  if (AbortSignal.any) {
    const signal = AbortSignal.any([first, second]);
    sources.set(signal, [first, second]);
    return signal;
  }
  // React Native, and Safari before 17.4.
  const controller = new AbortController();
  for (const signal of [first, second]) {
    if (signal.aborted) controller.abort(signal.reason);
    signal.addEventListener("abort", () => controller.abort(signal.reason), { once: true });
  }
  return controller.signal;
}
