export interface Watcher {
  cancel(reason: unknown): void;
}

class Watchers extends Set<Watcher> {
  constructor(private readonly signal: AbortSignal) {
    super();
  }

  readonly listener = (): void => {
    for (const watcher of this) watcher.cancel(this.signal.reason);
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
  if (all.size === 0) signal.addEventListener("abort", all.listener);
  all.add(watcher);
}

export function unwatch(signal: AbortSignal, watcher: Watcher): void {
  const all = watchers.get(signal);
  if (all?.delete(watcher) && all.size === 0) signal.removeEventListener("abort", all.listener);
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
