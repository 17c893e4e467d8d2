import { Breaker } from "./breaker.js";
import { Budget } from "./budget.js";
import { Bulkhead } from "./bulkhead.js";
import { core, List, names, numeric, offer } from "./core.js";
import { BOOLEAN, type Check, check, FUNCTION, refused, unknown } from "./refusals.js";
import type { Options, Stats } from "./types.js";

/** Each option's name, with the index of the core's setting or else our own check. */
export type Vocabulary = Map<string, number | Check>;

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
  const known: Vocabulary = new Map();
  for (const name of names(List.Settings)) known.set(name, known.size);
  for (const name of Object.keys(checks)) known.set(name, checks[name] as Check);
  return known;
}

let resident: Plan | undefined;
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
    this.isTimed = this.validate();
    this.isPlain = !(this.isTimed || options.breaker || options.bulkhead || options.until);
    this.signal = options.signal ?? undefined;
    this.budget = options.budget || undefined;
  }

  /** Puts its settings in force. Validating them again is as quick as keeping a copy. */
  enter(): void {
    if (resident !== this) this.validate();
  }

  private validate(): boolean {
    const { options, known } = this;
    resident = undefined;
    core.draft(!!options.until);
    for (const name in options) {
      const value: unknown = options[name];
      const rule = known.get(name);
      if (rule === undefined) {
        if (Object.keys(options).includes(name)) throw unknown(name, known.keys());
      } else if (value == null) {
        // It keeps its default.
      } else if (typeof rule !== "number") {
        check(name, value, rule);
      } else if (!(typeof value === "number" ? core.set(rule, value, false) : set(rule, value))) {
        throw refused(options);
      }
    }
    if (options.statuses && !setStatuses(options.statuses)) throw refused(options);
    const verdict = core.finish();
    if (!verdict) throw refused(options);
    resident = this;
    return verdict === 2;
  }
}

function set(index: number, value: unknown): boolean {
  if (typeof value === "function" && names(List.Settings)[index] === "backoff") return true;
  offer(() => value);
  return core.set(index, numeric(value), typeof value === "string");
}

function setStatuses(statuses: readonly number[]): boolean {
  offer((index) => statuses[+index]);
  return core.statuses(statuses.length);
}
