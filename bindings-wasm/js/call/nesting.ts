// Finds the calls that ran inside an attempt. The core decides what they mean for it.
//
// JavaScript has no context that follows an `await`. So a call is known to be inside an attempt if
// it begins while the function runs or is given its signal, and is otherwise traced by its error.

import { answer, core } from "../engine/core.js";
import { type Ending, type Inner, type Report, realm, type Scope } from "../engine/realm.js";
import { causes, safely, type Thrown } from "../errors/index.js";
import { Tie } from "../generated/enums.js";
import type { Flight } from "./attempt.js";

export function scopeOf(signal: AbortSignal | null | undefined): Scope | undefined {
  return realm.scope ?? (signal ? realm.scopes.get(signal) : undefined);
}

export function join(scope: Scope, inner: Inner): void {
  scope.inner ??= new Set();
  scope.inner.add(inner);
}

/** One ending of each kind is enough, so an attempt that runs for days holds only a few. */
export function leave(scope: Scope, ending: Ending, tie: Tie): void {
  scope.endings ??= new Map();
  if (ending.report) scope.endings.set(`${tie},${ending.report.slice(0, 3)}`, [ending, tie]);
}

/** The report of the call in its slot, or with `isCut` of the request in hand. */
export function reportOf(isCut: boolean): Report | undefined {
  core.report(isCut);
  const numbers = answer<number>();
  return numbers.length > 0 ? (numbers as Report) : undefined;
}

/** Keeps `ending` beside `subject`, which may be frozen. A primitive can have none. */
export function remember(subject: unknown, ending: Ending): void {
  if (Object(subject) === subject) realm.endings.set(subject as object, ending);
  realm.ended = Math.max(realm.ended, ending.call);
}

/** The errors of a chain, and their responses. An SDK's error keeps only the headers. */
export function carriedBy(error: unknown): unknown[] {
  const parts = (link: Thrown): unknown[] => [link, link.response, link.headers].filter(Boolean);
  return safely(() => causes(error).flatMap(parts)) ?? [];
}

/** How the calls inside a failed attempt ended. */
export function innerEndings(flight: Flight): Map<Ending, Tie> | undefined {
  if (!flight.endings && realm.ended <= flight.since) return undefined;
  const endings = new Map<Ending, Tie>();
  const carried = flight.kind === "result" ? [] : carriedBy(flight.outcome);
  for (const subject of carried) {
    const ending = realm.endings.get(subject as object);
    if (ending && ending.call > flight.since) endings.set(ending, Tie.Carried);
  }
  for (const [ending, tie] of flight.endings?.values() ?? []) {
    if (endings.has(ending)) continue;
    const isCarried = ending.subject === flight.outcome || carried.includes(ending.subject);
    endings.set(ending, isCarried ? Tie.Carried : tie);
  }
  return endings;
}
