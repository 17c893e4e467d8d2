import { List, names } from "../engine/core.js";
import { Breaker } from "../guards/breaker.js";
import { Budget } from "../guards/budget.js";
import { Bulkhead } from "../guards/bulkhead.js";
import type { Stats } from "../observe/types.js";
import { BOOLEAN, type Check, check, FUNCTION, unknown } from "../settings/checks.js";
import { commit, stage } from "../settings/send.js";
import type { Options } from "./types.js";

/** Each option's name, with the index of the core's setting or else our own check. */
export type Vocabulary = Record<string, number | Check>;

export type AnyOptions = Options<unknown, unknown> & { statuses?: readonly number[] | undefined };

export const SIGNAL: Check = [
  "an AbortSignal",
  (value) => typeof (value as AbortSignal).addEventListener === "function",
];

export function isErrorClass(value: unknown): boolean {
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
export function planOf(options: AnyOptions, stats?: Stats): Plan {
  retryVocabulary ??= vocabulary();
  return new Plan(options, retryVocabulary, stats);
}

/** Validated options. Every call runs under one, with or without a `Policy` around it. */
export class Plan<O extends AnyOptions = AnyOptions> {
  readonly isTimed: boolean;
  /** Whether a first attempt can start, and succeed, without asking the core. */
  readonly isPlain: boolean;
  // Options come in many shapes, which makes them slower to read than these.
  readonly signal: AbortSignal | undefined;
  readonly budget: Budget | undefined;

  /** It keeps `options`, so nobody else may hold them. */
  constructor(
    readonly options: O,
    private readonly known: Vocabulary,
    readonly stats?: Stats,
  ) {
    this.isTimed = this.enter();
    this.isPlain = !(this.isTimed || options.breaker || options.bulkhead || options.until);
    this.signal = options.signal ?? undefined;
    this.budget = options.budget || undefined;
  }

  /** Puts its settings in force, and tells whether they have a time limit. */
  enter(): boolean {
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
