import { answer, core, List, names, need, offer } from "../engine/core.js";
import { realm } from "../engine/realm.js";
import type { Reason, Stats } from "../observe/types.js";
import { check, copyOptions, FUNCTION } from "../settings/checks.js";
import type { Settings } from "../settings/types.js";
import { Flight } from "./attempt.js";
import { Call } from "./call.js";
import { scopeOf } from "./nesting.js";
import { type AnyOptions, CALLS, type Plan, planIn, planOf, SIGNAL } from "./plan.js";
import type { Awaitable, Operation, Options } from "./types.js";

/** A first attempt that succeeds reads no clock, and makes no state in the core. */
function run<T>(
  plan: Plan,
  operation: Operation<T>,
  signal?: AbortSignal | null,
  parameters?: unknown[],
): Promise<T> {
  if (typeof operation !== "function") check("the operation to retry", operation, FUNCTION);
  const id = ++realm.calls;
  const { scope } = realm;
  if (
    signal ||
    !plan.isPlain ||
    plan.signal ||
    plan.budget?.isLow(false) ||
    scope?.endsAt ||
    realm.simulation
  ) {
    return new Call(
      plan,
      operation,
      plan.signalsWith(signal),
      scopeOf(signal ?? plan.signal),
      id,
      parameters,
    ).run();
  }
  if (plan.counts) (plan.counts[CALLS] as number)++;
  const first = new Flight(1, id);
  return first.invoke(operation).then(undefined, (error) => {
    return new Call(plan, operation, undefined, scope, id).run(first.end("error", error));
  });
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
    return run(planIn(options) ?? planOf(copyOptions(options) as AnyOptions), operation);
  } catch (error) {
    return Promise.reject(error);
  }
}

/** Options that are validated once, and count their calls. `F` is the result of the fallback. */
export class Policy<T = unknown, F = never> {
  /** @internal */
  readonly plan: Plan;

  constructor(options?: Options<T, F>) {
    this.plan = planOf(copyOptions(options) as AnyOptions, [0]);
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
      return run(plan, () => operation.apply(this, parameters), undefined, parameters);
    };
  }

  /** A new policy with some options changed. `undefined` puts one back to its default. */
  replace<G = F>(changes: Options<T, G>): Policy<T, G> {
    return new Policy({ ...this.plan.options, ...copyOptions(changes) } as Options<T, G>);
  }

  /** The delays, in milliseconds, of a call whose attempts all fail at once. */
  schedule(seed?: number): number[] {
    need();
    const plan = seed === undefined ? this.plan : planOf({ ...this.plan.options, seed });
    const delays: number[] = [];
    let failure: [unknown] | undefined;
    // The backoff function runs inside the core, and may use it too.
    const ask = (attempt: string): number | undefined => {
      delays.push(...answer<number>());
      try {
        return plan.backoff(+attempt);
      } catch (error) {
        failure = [error];
        return undefined;
      } finally {
        offer(ask);
      }
    };
    plan.enter();
    offer(ask);
    core.schedule(typeof plan.options.backoff === "function");
    if (failure) throw failure[0];
    return delays.concat(answer<number>());
  }

  /** The portable document, which `new Policy` reads, as do Python and Rust. */
  toJSON(): Settings {
    const document: Record<string, unknown> = {};
    if (typeof this.plan.options.backoff === "function") {
      throw new TypeError("backoff is a function, so the policy has no document");
    }
    need();
    this.plan.enter();
    names(List.Settings).forEach((name, index) => {
      const number = core.stored(index);
      const value = Number.isNaN(number) ? answer()[0] : number;
      if (value !== undefined) document[name] = value;
    });
    return document;
  }

  /** What its calls have done so far. */
  stats(): Stats {
    const counts = this.plan.counts as number[];
    const [calls = 0, retries = 0, hedges = 0, hedgesWon = 0, hedgesHeld = 0, queued = 0, ...rest] =
      counts;
    const giveUps: Stats["giveUps"] = {};
    rest.forEach((count, index) => {
      if (count) giveUps[names(List.Reasons)[index] as Reason] = count;
    });
    return { calls, retries, giveUps, hedges, hedgesWon, hedgesHeld, queuedMs: queued / 1e6 };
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
