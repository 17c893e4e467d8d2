import { core, List, names } from "../engine/core.js";
import { now, shared } from "../engine/realm.js";
import { BulkheadFull, CircuitOpen, GaveUp } from "../errors/classes.js";
import {
  isCancellation,
  Rule,
  reportError,
  reportPending,
  safely,
  type Thrown,
} from "../errors/faults.js";
import { innerReason, remember } from "../observe/info.js";
import type { Reason, RetryEvent, RetryInfo } from "../observe/types.js";
import { describe } from "../settings/checks.js";
import { invoke, LazyAttempt } from "./attempt.js";
import { Ending, Ledger, type Step } from "./ledger.js";
import { isErrorClass, type Plan } from "./plan.js";
import { type Cancellable, unwatch, watch } from "./signals.js";
import { transient } from "./transient.js";
import type { Awaitable, ErrorClass, Operation } from "./types.js";

/** What the last attempt gave, under its name in an event. */
export type Kind = "error" | "response" | "result";

type Timer = ReturnType<typeof setTimeout>;

/** The loop of one call: it calls, awaits, sleeps and cancels, as the core says. */
export class Call<T> extends Ledger implements Cancellable {
  protected kind: Kind = "result";
  protected outcome: unknown;
  protected waited = 0;
  private started = 0;
  /** The time that our timers have reached. They can fire a little early, or be faked. */
  private reached = 0;
  /** How many calls had begun when the last attempt did. */
  private since: number;
  private timer: Timer | (() => void) | undefined;
  private inFlight: LazyAttempt | undefined;
  private reject: ((reason: unknown) => void) | undefined;

  constructor(
    plan: Plan,
    private readonly operation: Operation<T>,
    private readonly signal: AbortSignal | undefined,
    protected readonly id: number,
  ) {
    super(plan);
    this.since = id;
  }

  /** Takes over from a first attempt that ran without it. */
  resume(kind: Kind, outcome: unknown): Promise<T> {
    this.attempts = 1;
    this.kind = kind;
    this.outcome = outcome;
    return this.run();
  }

  run(): Promise<T> {
    const { signal } = this;
    if (!signal) return this.loop();
    return new Promise((resolve, reject) => {
      this.reject = reject;
      if (signal.aborted) return this.cancel();
      watch(signal, this);
      this.loop().then(resolve, reject);
    });
  }

  /** Ends the call at once. The loop stops by itself when what it awaits has settled. */
  cancel(): void {
    const reason = this.signal?.reason;
    this.reject?.(reason);
    this.inFlight?.abort(reason);
    this.release(Ending.Cancelled);
  }

  private async loop(): Promise<T> {
    const { until, retryOn } = this.plan.options;
    try {
      if (this.plan.isTimed) this.started = now();
      let step = this.first();
      for (let isResumed = this.attempts > 0; Number.isNaN(step); isResumed = false) {
        if (!isResumed) {
          this.attempts++;
          if (this.notice) await this.notice;
          const pending = this.attempt();
          try {
            this.outcome = await pending;
            this.kind = "result";
          } catch (error) {
            this.outcome = error;
            this.kind = "error";
          }
          this.inFlight = undefined;
        }
        this.classify();

        if (this.kind === "result" && (!until || (await until(this.outcome)))) {
          this.proceed();
          this.settle(Ending.Success);
          if (this.notice) await this.notice;
          return this.succeed();
        }
        const rule = this.kind !== "result" && retryOn ? await this.askRule() : Rule.Default;
        const failedAt = this.now();
        step = this.fail(rule, failedAt);
        if (this.notice) await this.notice;
        const hook = step >= 0 && this.announce(step);
        if (hook) await hook;
        for (let from = failedAt; step >= 0; from = this.now()) {
          await this.sleep(from, step);
          this.proceed();
          step = this.admit(this.now());
          // A hint bounds only the wait that follows its failure.
          if (step >= 0) this.hint = 0;
        }
      }
      return await this.giveUp(step);
    } catch (error) {
      this.discard(error);
      throw error;
    } finally {
      this.release(Ending.Neutral);
    }
  }

  /** Follows anything that may have aborted the call: an await, or the user's code. */
  private proceed(): void {
    if (this.signal?.aborted) throw this.signal.reason;
  }

  private now(): number {
    return Math.max(now(), this.reached);
  }

  private release(ending: Ending): void {
    const { timer, signal } = this;
    if (typeof timer === "function") timer();
    else if (timer !== undefined) clearTimeout(timer);
    this.settle(ending);
    this.leave();
    if (signal) unwatch(signal, this);
    if (ending === Ending.Cancelled) this.discard();
    else this.stopReading();
  }

  private attempt(): Promise<T> {
    this.proceed();
    this.discard();
    const { plan, attempts } = this;
    if (attempts > 1 && plan.stats) plan.stats.retries++;
    this.since = shared.calls;
    const attempt = new LazyAttempt(attempts, this.signal, plan.isTimed);
    if (!plan.isTimed) return this.invoke(attempt);

    this.inFlight = attempt;
    const began = attempts > 1 ? this.now() : this.started;
    plan.enter();
    const timeout = Math.ceil(core.timeout(attempts, began - this.started));
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        // A hair more, so that rounding cannot leave the deadline a nanosecond away.
        this.reached = began + timeout + 1e-3;
        const error = new Error(`the attempt timed out after ${timeout} ms`);
        error.name = "TimeoutError";
        reject(error);
        attempt.abort(error);
      }, timeout);
      this.timer = timer;
      this.invoke(attempt).then(
        (result) => {
          clearTimeout(timer);
          resolve(result);
        },
        (error) => {
          clearTimeout(timer);
          reject(error);
        },
      );
    });
  }

  private invoke(attempt: LazyAttempt): Promise<T> {
    try {
      shared.simulation?.inject();
    } catch (fault) {
      return Promise.reject(fault);
    }
    return invoke(this.operation, attempt);
  }

  protected classify(): void {
    this.proceed();
    const { outcome } = this;
    if (this.kind === "error" && safely(() => isCancellation(outcome))) {
      this.settle(Ending.Cancelled);
      throw outcome;
    }
  }

  protected async askRule(): Promise<Rule> {
    const { retryOn } = this.plan.options;
    const error: Thrown = this.outcome;
    if (retryOn === transient) return Rule.Transient;
    if (safely(() => error.name === "TryAgain")) return Rule.Default;
    const matches =
      Array.isArray(retryOn) || isErrorClass(retryOn)
        ? ([retryOn].flat() as ErrorClass[]).some((type) => error instanceof type)
        : await (retryOn as (error: unknown) => Awaitable<boolean>)(error);
    return matches ? Rule.Yes : Rule.No;
  }

  /** Makes the outcome the core's failure in hand. */
  protected report(): void {
    if (this.kind === "error") reportError(this.outcome, this.plan.options.idempotent);
    else reportPending();
  }

  private fail(rule: Rule, at: number): Step {
    this.proceed();
    const { plan, outcome } = this;
    const inner = this.kind === "result" ? -1 : safely(() => innerReason(outcome, this.since));
    const judge = (): void => {
      plan.enter();
      this.report();
      core.judge(rule, inner ?? -1);
    };
    judge();
    this.settle(Ending.Failure);
    // The user's code, which `onChange` is too, may put another failure in the core's hand.
    if (this.notice) judge();
    let delay = Number.NaN;
    const { backoff } = plan.options;
    if (typeof backoff === "function") {
      delay = 0;
      if (this.decide(this.started, at, delay, true) >= 0) {
        delay = backoff(this.attempts);
        if (!(typeof delay === "number" && delay >= 0)) {
          const message = `backoff must return a number that is not negative, got ${describe(delay)}`;
          throw new TypeError(message, { cause: outcome });
        }
        judge();
      }
    }
    this.proceed();
    return this.decide(this.started, at, delay, false);
  }

  private announce(delayMs: number): unknown {
    this.proceed();
    return this.emit(this.plan.options.onRetry, delayMs, undefined);
  }

  private emit(
    hook: ((event: RetryEvent) => unknown) | undefined,
    delayMs: number | undefined,
    reason: Reason | undefined,
  ): unknown {
    if (!hook && shared.observers.size === 0) return;
    const event: RetryEvent = {
      name: this.plan.options.name,
      attempt: this.attempts,
      delayMs,
      waitedMs: this.waited,
      reason,
      [this.kind]: this.outcome,
    };
    for (const observer of shared.observers) observer(event, this.origin());
    return hook?.(event);
  }

  protected sleep(from: number, wait: number): Promise<void> {
    this.proceed();
    // The time that hooks took is part of the wait, or the wait could pass the deadline.
    const spent = Math.floor(this.now() - from);
    // Nothing can refuse this retry, so the error, which may be large, need not be kept.
    if (this.kind === "error" && this.plan.isPlain && !this.plan.budget) this.outcome = undefined;
    this.waited += wait;
    this.reached = from + wait;
    return new Promise((wake) => {
      if (shared.simulation) {
        this.timer = shared.simulation.sleep(Math.max(0, wait - spent), wake);
        return;
      }
      // A timer can fire a millisecond early, and a server's hint must be waited out in full.
      const least = this.hint > 0 ? this.hint + 1 : 0;
      const timer = setTimeout(wake, Math.max(0, Math.ceil(Math.max(wait, least)) - spent));
      if (this.plan.options.unref) timer.unref?.();
      this.timer = timer;
    });
  }

  private async giveUp(step: Step): Promise<T> {
    const { options, stats } = this.plan;
    const reason = names(List.Reasons)[-1 - step] as Reason;
    const info = this.info(reason);
    if (this.attempts === 0) {
      this.kind = "error";
      this.outcome =
        reason === "circuit_open" ? new CircuitOpen(info.retryAfterMs) : new BulkheadFull();
    }
    const last = this.kind === "result" ? new GaveUp(this.outcome) : this.outcome;
    if (this.notice) await this.notice;
    this.proceed();
    remember(last, info, this.id);
    if (stats) stats.giveUps[reason] = (stats.giveUps[reason] ?? 0) + 1;
    await this.emit(options.onGiveUp, undefined, reason);
    this.proceed();
    if (this.kind === "response") return last as T;
    if (options.fallback) return options.fallback(last) as T;
    throw last;
  }

  protected info(reason: Reason | undefined): RetryInfo {
    const retryAfterMs = reason && this.hint >= 0 ? this.hint : undefined;
    return { attempts: this.attempts, waitedMs: this.waited, reason, retryAfterMs };
  }

  protected succeed(): T {
    return this.outcome as T;
  }

  protected stopReading(): void {}

  /** Lets go of the last outcome, unless `thrown` hands it to the caller. */
  protected discard(_thrown?: unknown): void {}

  protected origin(): string | undefined {
    return undefined;
  }
}
