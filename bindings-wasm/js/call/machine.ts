import { answer, core, figures, type Host, serve } from "../engine/core.js";
import { now, type Scope } from "../engine/realm.js";
import { State } from "../engine/state.js";
import { type Action, Figure, Input, Slot } from "../generated/enums.js";
import type { Reason, RetryInfo } from "../observe/types.js";
import type { Plan } from "./plan.js";

/** A figure of the last step. */
export function figure(name: Figure): number | undefined {
  const value = figures[name] as number;
  return Number.isNaN(value) ? undefined : value;
}

/** The core's side of one call. Any other call may run between two steps, and take the slots. */
export class Machine extends State implements Host {
  /** The time that our timers have reached. They can fire a little early, or be faked. */
  protected reached = 0;
  private key: number | undefined;

  constructor(
    protected readonly plan: Plan,
    protected readonly scope: Scope | undefined,
  ) {
    super(Slot.Call);
  }

  /** Which of the budget's levels the call uses, if not the plain one. */
  protected budgetKey?(): string;

  now(): number {
    this.reached = Math.max(now(), this.reached);
    return this.reached;
  }

  count(index: number, amount: number): void {
    const { counts } = this.plan;
    if (counts) counts[index] = (counts[index] ?? 0) + amount;
  }

  /** It can run the user's code, so it comes before anything is put in the core's hand. */
  protected findKey(): void {
    const { budget } = this.plan;
    if (budget) this.key ??= this.budgetKey ? budget.hash(this.budgetKey()) : -1;
  }

  protected step(input: Input, number: number): Action {
    const { plan, scope } = this;
    const { breaker, bulkhead } = plan;
    const isKeyed = !!this.budgetKey;
    if (input === Input.Succeeded && plan.budget?.isLow(isKeyed)) this.findKey();
    // A first attempt asks nothing of a full budget, so its URL need not be parsed.
    const budget = this.key === undefined ? undefined : plan.budget;
    budget?.enter(isKeyed);
    breaker?.enter();
    bulkhead?.memory.enter();
    plan.enter();
    this.enter();
    // A call that outlives the attempt around it is no longer bound by its time.
    if (scope?.endsAt) core.inherit(scope.kind ? Number.NaN : scope.endsAt);
    serve(this);
    core.select(!!budget, this.key ?? -1, !!breaker, !!bulkhead);
    const action = core.step(input, number);
    serve(undefined);
    budget?.refresh(isKeyed);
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
}
