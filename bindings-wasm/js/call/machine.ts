import { answer, core, figures, type Host, serve } from "../engine/core.js";
import { now, realm, type Scope } from "../engine/realm.js";
import { State } from "../engine/state.js";
import { type Action, Ask, Figure, Has, type Input, Slot } from "../generated/enums.js";
import { type Guard, hash } from "../guards/guard.js";
import type { Line, Waiter } from "../guards/line.js";
import type { Reason, RetryInfo } from "../observe/types.js";
import type { Plan } from "./plan.js";

/** The core's next input, or undefined if something that the call waits for will bring it. */
export type Next = Input | undefined;

/** A figure of the last step. */
export function figure(name: Figure): number | undefined {
  const value = figures[name] as number;
  return Number.isNaN(value) ? undefined : value;
}

/** The line of the guard that the core reached last. */
let reached: Line | undefined;

/** Steps the core's machine for one call. Any other call may run between two steps. */
export abstract class Machine extends State implements Host, Waiter {
  protected isOver = false;
  /** The time that our timers have reached. They can fire a little early, or be faked. */
  protected time = 0;
  protected costs: number[] | undefined = undefined;
  /** Whether the core has the quota headers of the attempt whose end comes next. */
  protected hasQuotas = false;
  protected joined: Line | undefined = undefined;
  /** The number that goes with the next input. */
  private number = 0;
  /** Which of the budget's levels it uses: -1 for the plain one. */
  private key: number | undefined = undefined;

  constructor(
    protected readonly plan: Plan,
    protected readonly scope: Scope | undefined,
  ) {
    super(Slot.Call);
  }

  protected abstract act(action: Action): Next;
  abstract cancel(reason: unknown): void;
  abstract wake(): void;

  /** For `fetch`, what tells its guards' states apart. */
  protected origin?(): string;
  protected budgetKey?(): string;
  protected credentials?(): string;

  /** Continues with `resume`, and then does what the core says until that means waiting. */
  protected proceed<V>(resume: (this: this, value: V) => Next, value: V): void {
    try {
      let input = this.isOver ? undefined : resume.call(this, value);
      // The user's code can abort the call at any point.
      while (input !== undefined && !this.isOver) input = this.act(this.step(input));
    } catch (error) {
      this.cancel(error);
    }
  }

  /** Continues with what the user's code gave, which may be a promise. */
  protected once<V>(result: V | PromiseLike<V>, resume: (value: V) => Next): Next {
    if (typeof (result as PromiseLike<V>)?.then !== "function") {
      return this.isOver ? undefined : resume(result as V);
    }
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

  /** It can run the user's code, so it comes before anything is put in the core's hand. */
  protected findKey(): void {
    if (this.plan.budget) this.key ??= this.budgetKey ? hash(this.budgetKey()) : -1;
  }

  protected step(input: Input): Action {
    const { plan, scope, key } = this;
    // A first attempt asks nothing of a full budget, so its URL need not be parsed.
    const has =
      plan.has |
      (realm.observers.size > 0 ? Has.Listener : 0) |
      (key === undefined ? 0 : Has.Budget) |
      (this.hasQuotas ? Has.Quotas : 0);
    this.hasQuotas = false;
    plan.enter();
    this.enter();
    // A call that outlives the attempt around it is no longer bound by its time.
    if (scope?.endsAt) core.inherit(scope.kind ? Number.NaN : scope.endsAt);
    serve(this);
    const action = core.step(input, this.number, has, key ?? -1, realm.maxAttempts);
    serve(undefined);
    if (key !== undefined) plan.budget?.refresh(key >= 0);
    return action;
  }

  protected info(): RetryInfo {
    this.enter();
    core.info();
    const reason = answer<Reason>()[0];
    return {
      attempts: figures[Figure.Attempts] as number,
      waitedMs: figures[Figure.Waited] as number,
      reason,
      retryAfterMs: reason && figure(Figure.RetryAfter),
    };
  }

  // What the core asks for during a step.

  now(): number {
    this.time = Math.max(now(), this.time);
    return this.time;
  }

  count(index: number, amount: number): void {
    const { counts } = this.plan;
    if (counts) counts[index] = (counts[index] ?? 0) + amount;
  }

  cost(index: number): number {
    return this.costs?.[index] ?? 1;
  }

  originKey(): number {
    return this.origin ? hash(this.origin()) : 0;
  }

  reach(guard: Has, index: number): number {
    reached = this.guard(guard, index)?.line;
    return reached ? reached.size : -1;
  }

  private guard(guard: Has, index: number): Guard | undefined {
    const { budget, breaker, bulkhead, hedge, rateLimits } = this.plan;
    switch (guard) {
      case Has.Budget:
        return budget?.reach(!!this.budgetKey);
      case Has.Breaker:
        return breaker?.reach(this.origin?.());
      case Has.Bulkhead:
        return bulkhead?.guard.reach();
      case Has.Hedge:
        return hedge?.guard.reach();
      case Has.Pace:
        return budget?.pace(() => hash(`${this.key} ${this.credentials?.()}`), index > 0);
      default:
        return rateLimits?.[index]?.guard.reach();
    }
  }

  line(ask: Ask, ticket: number): number {
    const line = reached as Line;
    if (ask === Ask.Front) return line.front();
    if (ask === Ask.Join) this.joined = line.join(ticket, this);
    else if (ask === Ask.Leave) line.delete(ticket);
    else line.get(ticket)?.wake();
    return line.size;
  }
}
