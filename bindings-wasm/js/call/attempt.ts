import { type Ending, type Inner, realm, type Scope } from "../engine/realm.js";
import { follow } from "./signals.js";
import type { Attempt, Operation } from "./types.js";

/** What an attempt gave, under its name in an event. */
export type Kind = "error" | "response" | "result";

/** One attempt. Most succeed and are dropped, so it gets a field only once that is needed. */
export class Flight implements Attempt, Scope {
  declare kind: Kind;
  declare outcome: unknown;
  declare endsAt: number;
  declare inner: Set<Inner>;
  declare endings: Map<string, [Ending, number]>;
  declare controller: AbortController | undefined;
  declare stopTimer: (() => void) | undefined;
  /** The caller's signals, which outlast the attempt to govern a body that is read later. */
  declare sources: AbortSignal[] | undefined;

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
