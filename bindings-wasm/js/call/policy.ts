import { answer, core, freshSeed, List, names } from "../engine/core.js";
import { shared } from "../engine/realm.js";
import type { Stats } from "../observe/types.js";
import { check, copyOptions, FUNCTION } from "../settings/checks.js";
import type { Settings } from "../settings/types.js";
import { invoke, LazyAttempt } from "./attempt.js";
import { Call } from "./call.js";
import { type AnyOptions, type Plan, planOf, SIGNAL } from "./plan.js";
import { either } from "./signals.js";
import type { Awaitable, Operation, Options } from "./types.js";

/** A first attempt that succeeds reads no clock, and makes no state in the core. */
function run<T>(plan: Plan, operation: Operation<T>, signal?: AbortSignal | null): Promise<T> {
  if (typeof operation !== "function") check("the operation to retry", operation, FUNCTION);
  const id = ++shared.calls;
  if (plan.stats) plan.stats.calls++;
  if (signal || !plan.isPlain || plan.signal || plan.budget?.isLow(false) || shared.simulation) {
    return new Call(plan, operation, either(signal, plan.signal), id).run();
  }
  return invoke(operation, new LazyAttempt(1, undefined, false)).then(undefined, (error) =>
    new Call(plan, operation, undefined, id).resume("error", error),
  );
}

/**
 * Calls `operation` until it succeeds or the policy gives up. It runs the whole function again,
 * so that must be safe to repeat.
 */
export function retry<T, F = never>(
  operation: Operation<T>,
  options?: Options<NoInfer<T>, F> | Policy<NoInfer<T>, F>,
): Promise<T | F> {
  try {
    const plan =
      options instanceof Policy ? options.plan : planOf(copyOptions(options) as AnyOptions);
    return run(plan, operation);
  } catch (error) {
    return Promise.reject(error);
  }
}

/** Options that are validated once, and count their calls. `F` is the result of the fallback. */
export class Policy<T = unknown, F = never> {
  /** @internal */
  readonly plan: Plan;

  constructor(options?: Options<T, F>) {
    const stats = { calls: 0, retries: 0, giveUps: {} };
    this.plan = planOf(copyOptions(options) as AnyOptions, stats);
  }

  /** Like `retry`. */
  run<R extends T>(
    operation: Operation<R>,
    options?: { signal?: AbortSignal | null | undefined },
  ): Promise<R | F> {
    try {
      const signal = options?.signal;
      if (options) checkRunOptions(options);
      return run(this.plan, operation, signal);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** A function that takes the same arguments and `this`, and is retried. */
  wrap<This, Parameters extends unknown[], R extends T>(
    operation: (this: This, ...parameters: Parameters) => Awaitable<R>,
  ): (this: This, ...parameters: Parameters) => Promise<R | F> {
    check("the operation to retry", operation, FUNCTION);
    const { plan } = this;
    return function (...parameters) {
      return run(plan, () => operation.apply(this, parameters));
    };
  }

  /** A new policy with some options changed. `undefined` puts one back to its default. */
  replace<G = F>(changes: Options<T, G>): Policy<T, G> {
    return new Policy({ ...this.plan.options, ...copyOptions(changes) } as Options<T, G>);
  }

  /** The delays, in milliseconds, of a call whose attempts all fail at once. */
  schedule(seed?: number): number[] {
    const { options } = this.portable();
    if (seed !== undefined) planOf({ ...options, seed });
    core.schedule(freshSeed());
    return [...answer<number>()];
  }

  /** The portable document, which `new Policy` reads, as do Python and Rust. */
  toJSON(): Settings {
    const document: Record<string, unknown> = {};
    this.portable();
    names(List.Settings).forEach((name, index) => {
      const number = core.stored(index);
      const value = Number.isNaN(number) ? answer()[0] : number;
      if (value !== undefined) document[name] = value;
    });
    return document;
  }

  /** What its calls have done so far. */
  stats(): Stats {
    const stats = this.plan.stats as Stats;
    return { ...stats, giveUps: { ...stats.giveUps } };
  }

  private portable(): Plan {
    if (typeof this.plan.options.backoff === "function") {
      throw new TypeError("backoff is a function, so the policy has no document or schedule");
    }
    this.plan.enter();
    return this.plan;
  }
}

function checkRunOptions(options: { signal?: unknown }): void {
  if (options.signal != null) check("signal", options.signal, SIGNAL);
  // Given the signal itself, it would silently make a call that cannot be cancelled.
  const stray =
    "aborted" in options ? "a bare signal" : Object.keys(options).find((name) => name !== "signal");
  if (stray)
    throw new TypeError(
      `run takes only { signal }, got ${stray}; replace changes a policy's options`,
    );
}
