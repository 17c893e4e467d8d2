import { type Ending, type Inner, realm, type Scope } from "../engine/realm.js";
import { follow } from "./signals.js";
import type { Attempt, Operation } from "./types.js";

/** What an attempt gave, under its name in an event. */
export type Kind = "error" | "response" | "result";

/** One attempt. Here and in `Call`, each field is set from the start, so that all have one shape. */
export class Flight implements Attempt, Scope {
  kind: Kind | undefined = undefined;
  outcome: unknown = undefined;
  endsAt: number | undefined = undefined;
  inner: Set<Inner> | undefined = undefined;
  endings: Map<string, [Ending, number]> | undefined = undefined;
  controller: AbortController | undefined = undefined;
  stopTimer: (() => void) | undefined = undefined;
  /** The caller's signals, which outlast the attempt to govern a body that is read later. */
  sources: AbortSignal[] | undefined = undefined;

  /** @param since How many calls had begun when it did. */
  constructor(
    readonly attempt: number,
    readonly since: number,
  ) {}

  /** It costs more than all the rest. A call that is given it is known to run inside this attempt. */
  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      realm.scopes.set(this.controller.signal, this);
      for (const source of this.sources ?? []) follow(source, this.controller);
    }
    return this.controller.signal;
  }

  /** A synchronous throw is a rejection like any other. */
  invoke<T>(operation: Operation<T>): Promise<T> {
    const outer = realm.scope;
    realm.scope = this;
    try {
      return Promise.resolve(operation(this));
    } catch (error) {
      return Promise.reject(error);
    } finally {
      realm.scope = outer;
    }
  }

  end(kind: Kind, outcome: unknown): this {
    this.stopTimer?.();
    this.kind = kind;
    this.outcome = outcome;
    return this;
  }

  /** The calls inside it inherited its time limit, and the core must hear what they had in flight. */
  expireInner(reason: unknown): void {
    for (const inner of this.inner ?? []) inner.expire(reason);
  }

  /** An SDK gives its requests a signal of its own, but they end while ours is aborting. */
  abort(reason: unknown): void {
    const outer = realm.scope;
    realm.scope = this;
    this.stopTimer?.();
    this.controller ??= new AbortController();
    this.controller.abort(reason);
    realm.scope = outer;
  }
}
