import { core, List, names } from "../engine/core.js";
import { isCancellation, reportError } from "../errors/index.js";
import { Given } from "../generated/enums.js";
import { Breaker } from "../guards/breaker.js";
import { Budget } from "../guards/budget.js";
import { Bulkhead } from "../guards/bulkhead.js";
import { BOOLEAN, type Check, check, describe, FUNCTION, unknown } from "../settings/checks.js";
import { commit, edition, stage } from "../settings/send.js";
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

export function vocabulary(more?: Record<string, Check>): Vocabulary {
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
    budget: ["a Budget or false", (value) => value === false || value instanceof Budget],
    breaker: ["a Breaker", (value) => value instanceof Breaker],
    bulkhead: ["a Bulkhead", (value) => value instanceof Bulkhead],
    ...more,
  };
  const indexes = names(List.Settings).map((name, index) => [name, index]);
  // A property is several times quicker to look up than a key of a Map.
  return Object.assign(Object.create(null), Object.fromEntries(indexes), checks);
}

let retryVocabulary: Vocabulary | undefined;

/** The plan of a plain retry. */
export function planOf(options: AnyOptions, counts?: number[]): Plan {
  retryVocabulary ??= vocabulary();
  return new Plan(options, retryVocabulary, counts);
}

/** Validated options. Every call runs under one, with or without a `Policy` around it. */
export class Plan<O extends AnyOptions = AnyOptions> {
  /** Whether the core may end an attempt early. */
  readonly aborts: boolean;
  /** Whether a first attempt can start, and succeed, without asking the core. */
  readonly isPlain: boolean;
  // Options come in many shapes, which makes them slower to read than these.
  readonly signal: AbortSignal | undefined;
  readonly budget: Budget | undefined;
  readonly breaker: Breaker | undefined;
  readonly bulkhead: Bulkhead | undefined;
  private edition: number;

  /** It keeps `options`, so nobody else may hold them. `counts` are in the core's order. */
  constructor(
    readonly options: O,
    private readonly known: Vocabulary,
    readonly counts?: number[],
  ) {
    this.aborts = this.validate();
    this.edition = edition;
    this.signal = options.signal ?? undefined;
    this.budget = options.budget || undefined;
    this.breaker = options.breaker ?? undefined;
    this.bulkhead = options.bulkhead ?? undefined;
    this.isPlain = !(this.aborts || this.breaker || this.bulkhead || options.until);
  }

  /** Puts its settings in force. */
  enter(): void {
    if (this.edition === edition) return;
    this.validate();
    this.edition = edition;
  }

  given(): number {
    const { retryOn, idempotent, backoff, onRetry, onGiveUp, onEvent } = this.options;
    return (
      (retryOn ? (retryOn === transient ? Given.Transient : Given.Predicate) : 0) |
      (idempotent ? Given.Idempotent : 0) |
      (typeof backoff === "function" ? Given.Backoff : 0) |
      (onRetry || onGiveUp || onEvent ? Given.Hooks : 0)
    );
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

  /** Puts its settings in force, and tells whether they have a time limit. */
  private validate(): boolean {
    const { options, known } = this;
    let given = 0;
    for (const name in options) {
      const value: unknown = options[name];
      const rule = known[name];
      if (rule === undefined) {
        if (Object.keys(options).includes(name)) throw unknown(name, Object.keys(known));
      } else if (value == null) {
        // It keeps its default.
      } else if (typeof rule === "number") {
        given |= stage(rule, value);
      } else if (!rule[1](value)) {
        check(name, value, rule);
      }
    }
    return commit(given, options);
  }
}

/**
 * Whether an error is known to be transient, and safe to retry. As `retryOn`, it narrows the
 * default rule to such errors.
 */
export function transient(error: unknown): boolean {
  if (isCancellation(error)) return false;
  // That puts the default statuses in force.
  planOf({});
  reportError(error, 1, false);
  return !!core.isTransient();
}
