import { core, List, load, names, need } from "../engine/core.js";
import { isCancellation, reportError } from "../errors/index.js";
import { Given, Has, Slot } from "../generated/enums.js";
import type { Breaker } from "../guards/breaker.js";
import type { Budget } from "../guards/budget.js";
import type { Bulkhead } from "../guards/bulkhead.js";
import { isGuard } from "../guards/guard.js";
import type { Hedge } from "../guards/hedge.js";
import type { RateLimit } from "../guards/rate-limit.js";
import {
  BOOLEAN,
  type Check,
  check,
  describe,
  FUNCTION,
  refused,
  unknown,
} from "../settings/checks.js";
import { commit, edition, isTimed, stage } from "../settings/send.js";
import type { Awaitable, ErrorClass, Options } from "./types.js";

/** Each option's name, with the index of the core's setting or else our own check. */
export type Vocabulary = Record<string, number | Check>;

export type AnyOptions = Options<unknown, unknown> & { statuses?: readonly number[] | undefined };

export const SIGNAL: Check = [
  "an AbortSignal",
  (value) => typeof (value as AbortSignal).addEventListener === "function",
];

/** The place of `calls` among a policy's counts. */
export const CALLS = 0;

function isErrorClass(value: unknown): boolean {
  return value === Error || (value as ErrorConstructor | undefined)?.prototype instanceof Error;
}

/** Gives a function, since the names of the core's settings are known only once it is loaded. */
export function vocabulary(more?: Record<string, Check>): () => Vocabulary {
  let known: Vocabulary | undefined;
  return () => {
    known ??= listOptions(more);
    return known;
  };
}

function listOptions(more?: Record<string, Check>): Vocabulary {
  const checks: Record<string, Check> = {
    name: ["a string", (value) => typeof value === "string"],
    retryOn: [
      "a function, an error class or a list of error classes",
      (value) => (Array.isArray(value) ? value.every(isErrorClass) : typeof value === "function"),
    ],
    until: FUNCTION,
    onRetry: FUNCTION,
    onGiveUp: FUNCTION,
    onEvent: FUNCTION,
    classify: FUNCTION,
    fallback: FUNCTION,
    idempotent: BOOLEAN,
    unref: BOOLEAN,
    signal: SIGNAL,
    budget: ["a Budget or false", (value) => value === false || isGuard(value, Slot.Budget)],
    breaker: ["a Breaker", (value) => isGuard(value, Slot.Breaker)],
    bulkhead: ["a Bulkhead", (value) => isGuard(value, Slot.Bulkhead)],
    rateLimit: [
      "a RateLimit or a list of them",
      (value) => [value].flat().every((limit) => isGuard(limit, Slot.RateLimit)),
    ],
    hedge: ["a Hedge", (value) => isGuard(value, Slot.Hedge)],
    ...more,
  };
  const indexes = names(List.Settings).map((name, index) => [name, index]);
  // A property is several times quicker to look up than a key of a Map.
  return Object.assign(Object.create(null), Object.fromEntries(indexes), checks);
}

const retryVocabulary = vocabulary();

/** The plan of a plain retry. */
export function planOf(options: AnyOptions, counts?: number[]): Plan {
  return new Plan(options, retryVocabulary, counts);
}

/** The plan of a `Policy`. Not naming that class lets a bundler leave it out. */
export function planIn(policy: unknown): Plan | undefined {
  const plan = (policy as { plan?: unknown } | undefined)?.plan;
  return plan instanceof Plan ? plan : undefined;
}

/** Validated options. Every call runs under one, with or without a `Policy` around it. */
export class Plan<O extends AnyOptions = AnyOptions> {
  /** Whether a first attempt can start, and succeed, without asking the core. */
  isPlain = false;
  /** The `Has` of its guards but for the budget, and of its hooks. */
  has = 0;
  /** Its `Given`. */
  given = 0;
  // Options come in many shapes, which makes them slower to read than these.
  signal: AbortSignal | undefined = undefined;
  budget: Budget | undefined = undefined;
  breaker: Breaker | undefined = undefined;
  bulkhead: Bulkhead | undefined = undefined;
  hedge: Hedge | undefined = undefined;
  rateLimits: RateLimit[] | undefined = undefined;
  /** Whether the core may end an attempt early. */
  aborts: boolean | undefined = undefined;
  /** The edition of the settings in force when they were its own, or -1 before it is checked. */
  private edition = -1;

  /** It keeps `options`, so nobody else may hold them. `counts` are in the core's order. */
  constructor(
    readonly options: O,
    private readonly known: () => Vocabulary,
    readonly counts?: number[],
  ) {
    if (load()) this.check();
    else this.signal = options.signal ?? undefined;
  }

  /** Refuses a bad option. If the core was still on its way, the first call does that. */
  check(): void {
    if (this.edition >= 0) return;
    const hasMore = this.validate();
    this.isPlain = !isTimed;
    if (hasMore || isTimed) this.adopt();
    this.edition = edition;
  }

  /** Takes in the options that are not the core's settings. */
  private adopt(): void {
    const { options } = this;
    const { budget, breaker, bulkhead, hedge, rateLimit, retryOn } = options;
    const hasHooks = options.onRetry || options.onGiveUp || options.onEvent;
    this.aborts = isTimed || !!hedge;
    this.isPlain &&= !(breaker || bulkhead || hedge || rateLimit || options.until);
    this.signal = options.signal ?? undefined;
    this.budget = budget || undefined;
    this.budget?.guard.check();
    this.given =
      (retryOn ? (retryOn === transient ? Given.Transient : Given.Predicate) : 0) |
      (options.idempotent ? Given.Idempotent : 0) |
      (typeof options.backoff === "function" ? Given.Backoff : 0) |
      (hasHooks ? Given.Hooks : 0);
    this.has = hasHooks ? Has.Listener : 0;
    if (!(breaker || bulkhead || hedge || rateLimit)) return;

    const limits = [...new Set([rateLimit ?? []].flat())];
    if (!core.areFewLimits(limits.length)) throw refused({ rateLimit: limits.length });
    for (const each of [breaker, bulkhead, hedge, ...limits]) each?.guard.check();
    Object.assign(this, { breaker, bulkhead, hedge, rateLimits: limits[0] && limits });
    this.has |=
      (breaker ? Has.Breaker : 0) |
      (bulkhead ? Has.Bulkhead : 0) |
      (hedge ? Has.Hedge : 0) |
      (limits.length * Has.RateLimit);
  }

  /** Puts its settings in force. */
  enter(): void {
    if (this.edition === edition) return;
    this.check();
    this.validate();
    this.edition = edition;
  }

  signalsWith(own: AbortSignal | null | undefined): AbortSignal[] | undefined {
    const { signal } = this;
    if (!own) return signal && [signal];
    return signal ? [own, signal] : [own];
  }

  matches(error: unknown): Awaitable<boolean> {
    const { retryOn } = this.options;
    return Array.isArray(retryOn) || isErrorClass(retryOn)
      ? ([retryOn].flat() as ErrorClass[]).some((type) => error instanceof type)
      : (retryOn as (error: unknown) => Awaitable<boolean>)(error);
  }

  backoff(attempt: number, cause?: unknown): number {
    const { backoff } = this.options;
    const delay = (backoff as (attempt: number) => unknown)(attempt);
    if (typeof delay === "number" && delay >= 0) return delay;
    const message = `backoff must return a number that is not negative, got ${describe(delay)}`;
    throw new TypeError(message, { cause });
  }

  /** Puts its settings in force, and tells whether it has any other option. */
  private validate(): boolean {
    const { options } = this;
    const known = this.known();
    let given = 0;
    let hasMore = false;
    for (const name in options) {
      const value: unknown = options[name];
      const rule = known[name];
      if (rule === undefined) {
        if (Object.keys(options).includes(name)) throw unknown(name, Object.keys(known));
      } else if (value == null) {
        // It keeps its default.
      } else if (typeof rule === "number") {
        given |= stage(rule, value);
        hasMore ||= typeof value === "function";
      } else {
        check(name, value, rule);
        hasMore = true;
      }
    }
    commit(given, options, hasMore);
    return hasMore;
  }
}

/**
 * Whether an error is known to be transient, and safe to retry. As `retryOn`, it narrows the
 * default rule to such errors.
 */
export function transient(error: unknown): boolean {
  if (isCancellation(error)) return false;
  need();
  // That puts the default statuses in force.
  planOf({});
  reportError(error, 1, false);
  return !!core.isTransient();
}
