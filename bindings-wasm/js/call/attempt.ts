import { either } from "./signals.js";
import type { Attempt, Operation } from "./types.js";

/** Its signal is made only if it is asked for, since that costs more than all the rest. */
export class LazyAttempt implements Attempt {
  private controller: AbortController | undefined;
  private made: AbortSignal | undefined;

  constructor(
    readonly attempt: number,
    private readonly outer: AbortSignal | undefined,
    isTimed: boolean,
  ) {
    this.made = isTimed ? undefined : outer;
  }

  get signal(): AbortSignal {
    if (!this.made) {
      this.controller ??= new AbortController();
      // The caller's signal must outlast the attempt, to govern a body that is read later.
      this.made = either(this.controller.signal, this.outer) as AbortSignal;
    }
    return this.made;
  }

  abort(reason: unknown): void {
    this.controller ??= new AbortController();
    this.controller.abort(reason);
  }
}

/** A synchronous throw is a rejection like any other. */
export function invoke<T>(operation: Operation<T>, attempt: Attempt): Promise<T> {
  try {
    return Promise.resolve(operation(attempt));
  } catch (error) {
    return Promise.reject(error);
  }
}
