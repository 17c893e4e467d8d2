import { answer, core, freshSeed } from "../engine/core.js";
import { Slot, State } from "../engine/state.js";
import type { Circuit } from "../guards/breaker.js";
import type { Plan } from "./plan.js";

/** How an attempt ended, as numbered in `src/call.rs`. */
export enum Ending {
  Success,
  /** The failure in hand. */
  Failure,
  Neutral,
  Cancelled,
}

/** A wait in milliseconds, or NaN to make an attempt, or `-1 - index` of a reason to give up. */
export type Step = number;

/**
 * One call's dealings with the core. Each method first puts the call's states in their slots,
 * since any other call may have run in between.
 */
export class Ledger extends State {
  attempts = 0;
  /** The hint that went with the last step, or NaN. */
  hint = 0;
  /** The breaker's `onChange`, if the last step started it. */
  notice: Promise<void> | undefined;
  private holdsPermit = false;
  private key: number | undefined;

  constructor(protected readonly plan: Plan) {
    super(Slot.Call);
  }

  /** Which of the budget's levels the call uses, if not the plain one. */
  protected budgetKey?(): string;

  private select(withBudget: boolean): void {
    const { budget, breaker, bulkhead } = this.plan.options;
    const isKeyed = !!this.budgetKey;
    if (budget && withBudget) {
      // This can run the user's code, so it comes before the slots are filled.
      this.key ??= this.budgetKey ? budget.hash(this.budgetKey()) : -1;
      budget.enter(isKeyed);
    }
    this.enter();
    breaker?.memory.enter();
    bulkhead?.memory.enter();
    core.select(!!budget && withBudget, this.key ?? -1, !!breaker, !!bulkhead);
  }

  private conclude(step: Step, withBudget: boolean): Step {
    const { budget, breaker } = this.plan.options;
    if (Number.isNaN(step)) this.holdsPermit = true;
    else this.hint = core.hint();
    if (budget && withBudget) budget.refresh(!!this.budgetKey);
    const changes = answer<Circuit>();
    if (changes.length > 0) {
      this.notice = breaker?.report(changes);
      // The call awaits it, unless it is aborted first.
      this.notice?.catch(() => {});
    }
    return step;
  }

  protected first(): Step {
    this.select(false);
    return this.conclude(core.first(), false);
  }

  protected settle(ending: Ending): void {
    if (!this.holdsPermit) return;
    const { budget } = this.plan.options;
    const mayEarn = ending <= Ending.Failure && !!budget && budget.isLow(!!this.budgetKey);
    const withBudget = this.attempts > 1 || mayEarn;
    this.select(withBudget);
    this.holdsPermit = false;
    core.settle(ending);
    this.conclude(0, withBudget);
  }

  protected decide(started: number, now: number, backoff: number, rehearsal: boolean): Step {
    this.select(false);
    this.plan.enter();
    return this.conclude(core.decide(started, freshSeed(), now, backoff, rehearsal), false);
  }

  protected admit(now: number): Step {
    this.select(true);
    this.plan.enter();
    return this.conclude(core.admit(now), true);
  }
}
