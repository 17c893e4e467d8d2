import { answer, core, figures } from "../engine/core.js";
import { type Ending, realm } from "../engine/realm.js";
import { GaveUp, refusal } from "../errors/classes.js";
import { Figure, Input, Tie } from "../generated/enums.js";
import type { Circuit, RetryEvent, RetryInfo } from "../observe/types.js";
import { Flight, type Kind } from "./attempt.js";
import { figure, Machine, type Next } from "./machine.js";
import { remember, reportOf } from "./nesting.js";

/** Tells of a call: the hooks and telemetry as it goes, and then its caller. */
export abstract class Reporter extends Machine {
  /** The attempt that the core heard of last. */
  protected last: Flight | undefined = undefined;
  /** The info of a call that gave up inside it. */
  protected relayed: RetryInfo | undefined = undefined;
  protected ended: [Ending, Tie] | undefined = undefined;
  protected abstract readonly id: number;

  protected emit(): Next {
    const { name, onRetry, onGiveUp, onEvent } = this.plan.options;
    const delayMs = figure(Figure.Time);
    core.event();
    const [kind, state] = answer() as [RetryEvent["kind"], Circuit | undefined];
    if (kind === "give_up") this.conclude();
    const onChange = state && this.plan.breaker?.onChange;
    const hook = kind === "retry" ? onRetry : kind === "give_up" ? onGiveUp : undefined;
    if (!(hook || onEvent || onChange || realm.observers.size > 0)) return Input.Next;

    const { attempts, waitedMs, reason } = this.info();
    const { last } = this;
    const event: RetryEvent = {
      kind,
      name,
      attempt: attempts,
      delayMs,
      waitedMs,
      queuedMs: figures[Figure.Queued] as number,
      rate: figure(Figure.Rate),
      reason: kind === "give_up" ? reason : undefined,
      ...(state && { state }),
      ...(last && { [last.kind as Kind]: last.outcome }),
    };
    for (const observer of realm.observers) observer(event, this.origin?.());
    return this.once(onChange ? onChange(state) : hook?.(event), () =>
      this.once(onEvent?.(event), () => Input.Next),
    );
  }

  /** Settles what the caller gets, before the hook, which may ask for its `retryInfo`. */
  private conclude(): void {
    const own = this.info();
    const relayed = core.onlyRelays() ? this.relayed : undefined;
    const report = reportOf(false);
    if (own.attempts === 0) this.last = new Flight(0, 0).end("error", refusal(own));
    const { kind, outcome } = this.last as Flight;
    const subject = kind === "result" ? new GaveUp(outcome) : outcome;
    // A function that failed once, and was given up at once, may only have shared a promise.
    const isOwn = relayed || own.attempts !== 1 || own.waitedMs > 0 || this.origin;
    const ending = { subject, info: relayed ?? own, report, call: isOwn ? this.id : 0 };
    this.ended = [ending, kind === "response" ? Tie.Returned : Tie.Behind];
    remember(subject, ending);
    if (kind === "response") remember((subject as Response).headers, ending);
  }

  /** Gives the failed response or what the fallback gives, or else throws. */
  protected giveUp(): unknown {
    const ended = this.ended as [Ending, Tie];
    const [{ subject }, tie] = ended;
    const { fallback } = this.plan.options;
    if (tie === Tie.Returned && !(fallback && core.isOutage())) return subject;
    if (!fallback) throw subject;
    ended[1] = Tie.Handled;
    return fallback(subject);
  }
}
