import { core, figures, load, loading, offer } from "../engine/core.js";
import { type Inner, realm, type Scope } from "../engine/realm.js";
import {
  askClassify,
  Class,
  header,
  isCancellation,
  reportClass,
  reportClassification,
  reportError,
  safely,
  type Thrown,
} from "../errors/index.js";
import { Action, Figure, Input, Tie } from "../generated/enums.js";
import { Flight, type Kind } from "./attempt.js";
import { figure, type Next } from "./machine.js";
import { innerEndings, join, leave, reportOf } from "./nesting.js";
import { CALLS, type Plan } from "./plan.js";
import { Reporter } from "./reporter.js";
import { keep, unwatch, watch } from "./signals.js";
import { limit, sleep } from "./timers.js";
import type { Operation } from "./types.js";

const NONE: never[] = [];
const nothing = (): void => {};

/** Drives the core's machine: it calls, awaits, sleeps and cancels, as that says. */
export class Call<T> extends Reporter implements Inner {
  /** The attempts that the core has yet to hear the end of. */
  private flight: Flight | undefined = undefined;
  private twin: Flight | undefined = undefined;
  /** Whether the core waits for an attempt, rather than for the user's code or a timer. */
  private isAwaiting = false;
  private hasBegun = false;
  private isHedgeDue = false;
  private stopTimer: (() => void) | undefined = undefined;
  private isWoken = false;
  private unpark: ((input: Input) => void) | undefined = undefined;
  private resolve: (result: T) => void = nothing;
  private reject: (reason: unknown) => void = nothing;

  constructor(
    plan: Plan,
    private readonly operation: Operation<T>,
    protected readonly signals: AbortSignal[] | undefined,
    scope: Scope | undefined,
    protected readonly id: number,
    /** What a rate limit's `cost` is given. */
    private readonly parameters?: unknown[],
  ) {
    super(plan, scope);
  }

  /** Makes the call, or takes over from a `first` attempt that ran without it. */
  run(first?: Flight): Promise<T> {
    const promise = new Promise<T>((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
    this.proceed(this.listen, first);
    return promise;
  }

  private listen(first: Flight | undefined): Next {
    for (const signal of this.signals ?? NONE) {
      if (signal.aborted && !first) this.count(CALLS, 1);
      if (signal.aborted) throw signal.reason;
      watch(signal, this);
    }
    if (this.scope?.endsAt) join(this.scope, this);
    return load() ? this.begin(first) : this.once(loading, () => this.begin(first));
  }

  private begin(first: Flight | undefined): Next {
    const { plan, parameters = NONE } = this;
    plan.check();
    if (plan.rateLimits) this.costs = plan.rateLimits.map((limit) => limit.costOf(parameters));
    if (plan.hedge) this.findKey();
    const given = this.given();
    if (this.isOver) return undefined;
    this.enter();
    core.begin(given);
    this.hasBegun = true;
    if (!first) return Input.Start;
    this.flight = first;
    return this.land();
  }

  protected act(action: Action): Next {
    const attempt = figures[Figure.Attempt] as number;
    const time = figures[Figure.Time] as number;
    switch (action) {
      case Action.Send:
        this.send(attempt, time, figures[Figure.HedgeAfter] as number);
        return this.land();
      case Action.Await:
        return this.land();
      case Action.Abort:
        this.abort(attempt, new DOMException("another attempt ended the call", "AbortError"));
        return Input.Next;
      case Action.ReadBody:
        return this.readBody(figure(Figure.Time));
      case Action.AskPredicate:
        return this.once(this.plan.matches(this.last?.outcome), (isWanted) =>
          this.say(Input.Predicate, isWanted ? 1 : 0),
        );
      case Action.AskBackoff:
        return this.say(Input.Backoff, this.plan.backoff(attempt, this.last?.outcome));
      case Action.Emit:
        return this.emit();
      case Action.Sleep:
        return this.sleep(time);
      case Action.Park:
        return this.park(time);
      case Action.Succeed:
        return this.finish(this.succeed());
      case Action.GiveUp:
        return this.once(this.giveUp(), (result) => this.finish(result));
      case Action.Interrupt:
        throw this.last?.outcome;
    }
  }

  private send(attempt: number, timeout: number, hedgeAfter: number): void {
    if (this.last) this.discard(this.last);
    this.last = undefined;
    const flight = new Flight(attempt, realm.calls);
    if (this.signals) flight.sources = this.signals;
    if (this.flight) this.twin = flight;
    else this.flight = flight;
    if (timeout >= 0) this.limit(flight, timeout);
    if (hedgeAfter >= 0) {
      this.stopTimer = limit(hedgeAfter, () => {
        this.isHedgeDue = true;
        if (this.isAwaiting) this.proceed(this.land, undefined);
      });
    }
    flight.invoke(realm.simulation ? this.rehearse : this.operation).then(
      (result) => this.end(flight, "result", result),
      (error) => this.end(flight, "error", error),
    );
  }

  protected limit(flight: Flight, timeout: number): void {
    const endsAt = this.now() + timeout;
    flight.endsAt = endsAt;
    flight.stopTimer = limit(timeout, () => {
      // A hair more, so that rounding cannot leave the deadline a nanosecond away.
      this.time = Math.max(this.time, endsAt + 1e-3);
      const error = new Error(`the attempt timed out after ${Math.ceil(timeout)} ms`);
      error.name = "TimeoutError";
      flight.abort(error);
      flight.expireInner(error);
      this.end(flight, "error", error);
    });
  }

  private get rehearse(): Operation<T> {
    return (attempt) => {
      realm.simulation?.inject();
      return this.operation(attempt);
    };
  }

  private end(flight: Flight, kind: Kind, outcome: unknown): void {
    if (flight.kind || (flight !== this.flight && flight !== this.twin)) {
      this.discard({ kind, outcome });
      return;
    }
    flight.end(kind, outcome);
    if (this.isAwaiting) this.proceed(this.land, undefined);
  }

  /** Tells the core of an attempt that has ended, or waits for one. */
  private land(): Next {
    const { isHedgeDue } = this;
    const flight = this.flight?.kind ? this.flight : this.twin?.kind && this.twin;
    this.isHedgeDue = false;
    this.isAwaiting = !flight && !isHedgeDue;
    if (!flight) return isHedgeDue ? Input.Timer : undefined;
    this.stopTimer?.();
    if (this.last) this.discard(this.last);
    this.forget(flight);
    this.last = flight;
    this.inspect(flight);
    const { until } = this.plan.options;
    if (flight.kind !== "result") return this.fail(flight);
    if (!until) return this.pass(flight);
    return this.once(until(flight.outcome), (isDone) =>
      isDone ? this.pass(flight) : this.fail(flight),
    );
  }

  private get flights(): Flight[] {
    return [this.flight, this.twin].filter((flight) => !!flight);
  }

  private forget(flight: Flight): void {
    if (flight === this.flight) this.flight = this.twin;
    this.twin = undefined;
  }

  private pass(flight: Flight): Next {
    if (this.plan.budget?.isLow(!!this.budgetKey)) this.findKey();
    this.readQuotas(flight.outcome);
    return this.say(Input.Succeeded, flight.attempt);
  }

  /** A function's result or error may show a response too, as an SDK's do. */
  private readQuotas(outcome: Thrown): void {
    const headers = this.costs && safely(() => outcome?.headers ?? outcome?.response?.headers);
    if (!headers) return;
    offer((name) => header(headers, name));
    core.quotas(Date.now());
    this.hasQuotas = true;
  }

  private fail(flight: Flight): Next {
    const { kind, outcome } = flight;
    if (kind === "error" && isCancellation(outcome)) throw outcome;
    const { classify } = this.plan.options;
    const classification =
      classify && kind !== "result" ? askClassify(classify, outcome) : undefined;
    if (this.isOver) return undefined;
    this.findKey();
    const endings = innerEndings(flight);
    this.readQuotas(outcome);
    this.plan.enter();
    this.report(flight);
    reportClassification(classification);
    this.enter();
    this.relayed = undefined;
    for (const [{ report, info }, tie] of endings ?? NONE) {
      if (!report) continue;
      core.noteInner(tie, report[0], report[1], !!report[2], report[3]);
      if (tie !== Tie.Handled) this.relayed ??= info;
    }
    return this.say(Input.Failed, flight.attempt);
  }

  private abort(attempt: number, reason: unknown): void {
    const flight = this.flights.find((flight) => flight.attempt === attempt);
    if (!flight) {
      if (this.last?.attempt === attempt) this.discard(this.last);
      return;
    }
    this.forget(flight);
    flight.abort(reason);
    this.discard(flight);
    // What it had in flight is no less applied for the attempt around this call.
    const around = this.scope ?? realm.scope;
    if (!around) return;
    for (const [ending] of flight.endings?.values() ?? []) leave(around, ending, Tie.Handled);
  }

  private sleep(ms: number): undefined {
    const { last, plan } = this;
    // Nothing can refuse this retry, so the error, which may be large, need not be kept.
    const isSure = plan.isPlain && !plan.budget && !this.scope;
    if (isSure && last?.kind === "error") this.last = undefined;
    const wake = (): void => {
      this.time += ms;
      this.proceed(this.say, Input.Timer);
    };
    // A timer can fire a millisecond early, and a server's hint must be waited out in full.
    const hint = realm.simulation ? 0 : (figures[Figure.RetryAfter] as number);
    const least = hint > 0 && ms >= hint ? hint + 1 : 0;
    this.stopTimer = sleep(Math.max(ms, least), wake, plan.options.unref);
  }

  /** A promise brings the call back, so that it keeps its own `AsyncLocalStorage`. */
  private park(ms: number): Next {
    if (this.isWoken) return this.rouse(Input.Woken);
    new Promise<Input>((unpark) => {
      this.unpark = unpark;
    }).then((input) => this.proceed(this.rouse, input));
    if (!(ms >= 0)) return undefined;
    // A slot comes free when an attempt ends, which virtual time cannot bring forward.
    const timer = this.joined === this.plan.bulkhead?.guard.line ? limit : sleep;
    const expire = (): void => {
      this.time += ms;
      this.unpark?.(Input.Timer);
    };
    this.stopTimer = timer(ms, expire, this.plan.options.unref);
    return undefined;
  }

  private rouse(input: Input): Next {
    this.stopTimer?.();
    this.isWoken = false;
    this.unpark = this.stopTimer = undefined;
    return input;
  }

  wake(): void {
    if (this.isWoken) return;
    this.isWoken = true;
    this.unpark?.(Input.Woken);
  }

  private finish(result: unknown): undefined {
    keep(this.last?.controller, result);
    if (this.last && this.last.outcome !== result) this.discard(this.last, result);
    this.close(this.scope);
    this.resolve(result as T);
  }

  /** Ends the call at once, and gives back all that it holds. */
  cancel(reason: unknown): void {
    if (this.isOver) return;
    this.isOver = true;
    this.reject(reason);
    if (this.hasBegun) {
      // If the stack has run out it does so again here, and the rest must still be let go of.
      safely(() => this.step(Input.Cancel));
      const ending = { subject: reason, info: undefined, report: reportOf(false), call: 0 };
      this.ended ??= [ending, Tie.Handled];
    }
    for (const { attempt } of this.flights) this.abort(attempt, reason);
    if (this.last && !(this.last.kind === "result" && this.ended?.[0].subject === reason))
      this.discard(this.last);
    this.close(this.scope ?? realm.scope);
  }

  expire(reason: unknown): void {
    for (const flight of this.flights) flight.expireInner(reason);
    this.cancel(reason);
  }

  private close(around: Scope | undefined): void {
    this.isOver = true;
    this.stopTimer?.();
    this.leave();
    for (const signal of this.signals ?? NONE) unwatch(signal, this);
    around?.inner?.delete(this);
    if (around && this.ended) leave(around, ...this.ended);
  }

  // What follows is for `fetch` to change.

  protected given(): number {
    return this.plan.given;
  }

  protected inspect(_flight: Flight): void {}

  /** Makes the attempt's outcome the core's failure in hand. */
  protected report({ kind, outcome, attempt }: Flight): void {
    if (kind === "error") reportError(outcome, attempt, !!this.plan.options.idempotent);
    else reportClass(Class.Pending, attempt, false);
  }

  protected readBody(_within: number | undefined): Next {
    return this.say(Input.BodyRead);
  }

  protected succeed(): unknown {
    return this.last?.outcome;
  }

  /** Lets go of what an attempt gave, unless the call's `result` has taken it over. */
  protected discard(_flight: Pick<Flight, "kind" | "outcome">, _result?: unknown): void {}
}
