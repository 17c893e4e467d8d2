import { answer, core, figures } from "../engine/core.js";
import { type Ending, type Inner, realm, type Scope } from "../engine/realm.js";
import { GaveUp, refusal } from "../errors/classes.js";
import {
  askClassify,
  Class,
  isCancellation,
  reportClass,
  reportClassification,
  reportError,
  safely,
} from "../errors/index.js";
import { Action, Figure, Input, Tie } from "../generated/enums.js";
import type { Circuit, RetryEvent, RetryInfo } from "../observe/types.js";
import { Flight, type Kind } from "./attempt.js";
import { figure, Machine } from "./machine.js";
import { innerEndings, join, leave, remember, reportOf } from "./nesting.js";
import { CALLS, type Plan } from "./plan.js";
import { keep, unwatch, watch } from "./signals.js";
import { limit, sleep } from "./timers.js";
import type { Operation } from "./types.js";

/** The core's next input, or undefined if something that the call waits for will bring it. */
export type Next = Input | undefined;

/** Drives the core's machine: it calls, awaits, sleeps and cancels, as that says. */
export class Call<T> extends Machine implements Inner {
  /** The attempt that the core heard of last. */
  protected last: Flight | undefined;
  /** The number that goes with the next input. */
  protected number = 0;
  protected isOver = false;
  /** The attempts that the core has yet to hear the end of. */
  private flights: Flight[] = [];
  /** Whether the core waits for an attempt, rather than for the user's code or a timer. */
  private isAwaiting = false;
  private hasBegun = false;
  private isHedgeDue = false;
  private stopTimer: (() => void) | undefined;
  private relayed: RetryInfo | undefined;
  private ended: [Ending, Tie] | undefined;
  private resolve!: (result: T) => void;
  private reject!: (reason: unknown) => void;

  constructor(
    plan: Plan,
    private readonly operation: Operation<T>,
    protected readonly signals: AbortSignal[] | undefined,
    scope: Scope | undefined,
    protected readonly id: number,
  ) {
    super(plan, scope);
  }

  /** Makes the call, or takes over from a `first` attempt that ran without it. */
  run(first?: Flight): Promise<T> {
    const promise = new Promise<T>((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
    this.proceed(this.begin, first);
    return promise;
  }

  private begin(first: Flight | undefined): Next {
    const { scope } = this;
    for (const signal of this.signals ?? []) {
      if (signal.aborted && !first) this.count(CALLS, 1);
      if (signal.aborted) throw signal.reason;
      watch(signal, this);
    }
    const given = this.given();
    this.enter();
    core.begin(given);
    this.hasBegun = true;
    if (scope) join(scope, this);
    if (!first) return Input.Start;
    this.flights = [first];
    return this.land();
  }

  /** Continues with `resume`, and then does what the core says until that means waiting. */
  protected proceed<V>(resume: (this: this, value: V) => Next, value: V): void {
    try {
      let input = this.isOver ? undefined : resume.call(this, value);
      // The user's code can abort the call at any point.
      while (input !== undefined && !this.isOver) input = this.act(this.step(input, this.number));
    } catch (error) {
      this.cancel(error);
    }
  }

  /** Continues with what the user's code gave, which may be a promise. */
  protected once<V>(result: V | PromiseLike<V>, resume: (value: V) => Next): Next {
    if (this.isOver) return void Promise.resolve(result).catch(() => {});
    if (typeof (result as PromiseLike<V>)?.then !== "function") return resume(result as V);
    Promise.resolve(result).then(
      (value) => this.proceed(resume, value as V),
      (error) => this.cancel(error),
    );
    return undefined;
  }

  protected say(input: Input, number = 0): Input {
    this.number = number;
    return input;
  }

  private act(action: Action): Next {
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
        return this.emit(figure(Figure.Time));
      case Action.Sleep:
      case Action.Park:
        return this.wait(time);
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
    this.flights.push(flight);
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
    flight.endsAt = this.now() + timeout;
    flight.stopTimer = limit(timeout, () => {
      // A hair more, so that rounding cannot leave the deadline a nanosecond away.
      this.reached = Math.max(this.reached, flight.endsAt + 1e-3);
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
    if (flight.kind || !this.flights.includes(flight)) {
      this.discard({ kind, outcome });
      return;
    }
    flight.end(kind, outcome);
    if (this.isAwaiting) this.proceed(this.land, undefined);
  }

  /** Tells the core of an attempt that has ended, or waits for one. */
  private land(): Next {
    const { flights, isHedgeDue } = this;
    const flight = flights[0]?.kind ? flights.shift() : flights[1]?.kind && flights.pop();
    this.isHedgeDue = false;
    this.isAwaiting = !flight && !isHedgeDue;
    if (!flight) return isHedgeDue ? Input.Timer : undefined;
    this.stopTimer?.();
    if (this.last) this.discard(this.last);
    this.last = flight;
    this.inspect(flight);
    const { until } = this.plan.options;
    if (flight.kind !== "result") return this.fail(flight);
    if (!until) return this.say(Input.Succeeded, flight.attempt);
    return this.once(until(flight.outcome), (isDone) =>
      isDone ? this.say(Input.Succeeded, flight.attempt) : this.fail(flight),
    );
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
    this.plan.enter();
    this.report(flight);
    reportClassification(classification);
    this.enter();
    this.relayed = undefined;
    for (const [{ report, info }, tie] of endings ?? []) {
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
    this.flights = this.flights.filter((other) => other !== flight);
    flight.abort(reason);
    this.discard(flight);
    // What it had in flight is no less applied for the attempt around this call.
    const around = this.scope ?? realm.scope;
    if (!around) return;
    for (const [ending] of flight.endings?.values() ?? []) leave(around, ending, Tie.Handled);
  }

  private wait(ms: number): undefined {
    const { last, plan } = this;
    // Nothing can refuse this retry, so the error, which may be large, need not be kept.
    if (last?.kind === "error" && plan.isPlain && !plan.budget && !this.scope)
      this.last = undefined;
    const wake = (): void => {
      this.reached += ms;
      this.proceed(this.say, Input.Timer);
    };
    // A timer can fire a millisecond early, and a server's hint must be waited out in full.
    const hint = realm.simulation ? 0 : (figures[Figure.RetryAfter] as number);
    this.stopTimer = sleep(
      hint > 0 && ms >= hint ? Math.max(ms, hint + 1) : ms,
      wake,
      plan.options.unref,
    );
  }

  private emit(delayMs: number | undefined): Next {
    const { name, onRetry, onGiveUp, onEvent } = this.plan.options;
    core.event();
    const [kind, state] = answer() as [RetryEvent["kind"], Circuit | undefined];
    if (kind === "give_up") this.conclude();
    const onChange = state && this.plan.breaker?.onChange;
    const hook = kind === "retry" ? onRetry : kind === "give_up" ? onGiveUp : undefined;
    if (!(hook || onEvent || onChange || realm.observers.size > 0)) return Input.Next;
    const { attempts: attempt, waitedMs, reason } = this.info();
    const { last } = this;
    const event: RetryEvent = {
      ...{
        kind,
        name,
        attempt,
        delayMs,
        waitedMs,
        reason: kind === "give_up" ? reason : undefined,
      },
      ...(state && { state }),
      ...(last && { [last.kind]: last.outcome }),
    };
    for (const observer of realm.observers) observer(event, this.origin());
    return this.once(onChange ? onChange(state) : hook?.(event), () =>
      this.once(onEvent?.(event), () => Input.Next),
    );
  }

  /** Settles what the caller gets, before the hook, which may ask for its `retryInfo`. */
  private conclude(): void {
    const own = this.info();
    if (own.attempts === 0) {
      this.last = new Flight(0, 0).end("error", refusal(own));
    }
    const { kind, outcome } = this.last as Flight;
    const subject = kind === "result" ? new GaveUp(outcome) : outcome;
    const relayed = core.onlyRelays() ? this.relayed : undefined;
    // One attempt that failed at once shows nothing: it may have shared the promise that failed.
    const isOwn = relayed || own.attempts !== 1 || own.waitedMs > 0 || this.sends;
    const ending = {
      subject,
      info: relayed ?? own,
      report: reportOf(false),
      call: isOwn ? this.id : 0,
    };
    this.ended = [ending, kind === "response" ? Tie.Returned : Tie.Behind];
    this.remember(ending);
  }

  private giveUp(): unknown {
    const ended = this.ended as [Ending, Tie];
    const [{ subject }, tie] = ended;
    const { fallback } = this.plan.options;
    this.enter();
    if (tie === Tie.Returned && !(fallback && core.isOutage())) return subject;
    if (!fallback) throw subject;
    ended[1] = Tie.Handled;
    return fallback(subject);
  }

  private finish(result: unknown): undefined {
    keep(this.last?.controller, result);
    if (this.last && this.last.outcome !== result) this.discard(this.last);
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
      safely(() => this.step(Input.Cancel, 0));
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
    for (const signal of this.signals ?? []) unwatch(signal, this);
    around?.inner?.delete(this);
    if (around && this.ended) leave(around, ...this.ended);
  }

  // What follows is for `fetch` to change.

  /** Whether each attempt is a request of its own, which no other call can share. */
  protected get sends(): boolean {
    return false;
  }

  protected given(): number {
    return this.plan.given();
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

  protected remember(ending: Ending): void {
    remember(ending.subject, ending);
  }

  /** Lets go of what an attempt gave. */
  protected discard(_flight: Pick<Flight, "kind" | "outcome">): void {}

  protected origin(): string | undefined {
    return undefined;
  }
}
