export interface Watcher {
  cancel(reason: unknown): void;
}

/** A signal mostly has one at a time, and a set that empties makes itself anew. */
class Watchers {
  first: Watcher | undefined;
  readonly others = new Set<Watcher>();

  constructor(private readonly signal: AbortSignal) {}

  get isEmpty(): boolean {
    return !this.first && this.others.size === 0;
  }

  readonly listener = (): void => {
    const { reason } = this.signal;
    this.first?.cancel(reason);
    for (const watcher of this.others) watcher.cancel(reason);
  };
}

const watchers = new WeakMap<AbortSignal, Watchers>();

/** All the calls on one signal share a listener: Node warns of a leak from the eleventh. */
export function watch(signal: AbortSignal, watcher: Watcher): void {
  let all = watchers.get(signal);
  if (!all) {
    all = new Watchers(signal);
    watchers.set(signal, all);
  }
  if (all.isEmpty) {
    signal.addEventListener("abort", all.listener);
    all.first = watcher;
  } else {
    all.others.add(watcher);
  }
}

export function unwatch(signal: AbortSignal, watcher: Watcher): void {
  const all = watchers.get(signal);
  if (all?.first === watcher) all.first = undefined;
  else if (!all?.others.delete(watcher)) return;
  if (all.isEmpty) signal.removeEventListener("abort", all.listener);
}

const controllers = new WeakMap<object, AbortController>();

/** React Native and older Workers cannot tell of a collection, so there a link lasts as its source does. */
const links =
  globalThis.FinalizationRegistry &&
  new FinalizationRegistry<[AbortSignal, Watcher]>((link) => unwatch(...link));

/**
 * Lets `source` abort `controller` for as long as its signal can be reached, or what it is kept by.
 * Node's `AbortSignal.any` would keep it for good once it has a listener.
 */
export function follow(source: AbortSignal, controller: AbortController): void {
  keep(controller, controller.signal);
  const watcher = aborting(links ? new WeakRef(controller) : { deref: () => controller });
  if (source.aborted) watcher.cancel(source.reason);
  watch(source, watcher);
  links?.register(controller, [source, watcher]);
}

export function keep(controller: AbortController | undefined, by: unknown): void {
  if (controller && Object(by) === by) controllers.set(by as object, controller);
}

function aborting(target: { deref(): AbortController | undefined }): Watcher {
  return { cancel: (reason) => target.deref()?.abort(reason) };
}
