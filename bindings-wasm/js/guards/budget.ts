import { core, numeric } from "../engine/core.js";
import { Slot } from "../generated/enums.js";
import { copyOptions, refused, refuseOthers } from "../settings/checks.js";
import { Guard, Keyed } from "./guard.js";

export interface BudgetOptions {
  /** How many failed retries it pays for. Default: 50. */
  capacity?: number | undefined;
}

/** A retry budget: one level for plain retries, and one for each origin that `fetch` calls. */
export class Budget {
  /** @internal */
  readonly guard: Guard;
  private readonly table = new Guard(Slot.Table, () => core.newTable());
  /** Where throttled calls take turns, for each key and credential that has had a 429. */
  private readonly paces = new Keyed<number>();
  private plainIsLow = false;
  private keyedIsLow = false;

  constructor(options?: BudgetOptions) {
    const { capacity, ...others } = copyOptions(options);
    this.guard = new Guard(Slot.Budget, () => {
      if (!core.newBudget(capacity == null, numeric(capacity))) throw refused({ capacity });
      refuseOthers(others, ["capacity"]);
      this.plainIsLow = this.keyedIsLow = false;
    });
    this.guard.check();
  }

  /** The level that plain retries use, from 0 to the capacity. */
  get level(): number {
    this.guard.reach();
    return core.level();
  }

  /** @internal Whether a first attempt's success could raise a level, or use up a turn. */
  isLow(keyed: boolean): boolean {
    return (keyed ? this.keyedIsLow : this.plainIsLow) || this.paces.size > 0;
  }

  /** @internal */
  reach(keyed: boolean): Guard {
    if (keyed) this.table.reach();
    return this.guard.reach();
  }

  /** @internal Follows each step of the core that had this budget. */
  refresh(keyed: boolean): void {
    this.reach(keyed);
    if (keyed) this.keyedIsLow = !!core.isLow(true);
    else this.plainIsLow = !!core.isLow(false);
  }

  /** @internal */
  pace(keyOf: () => number, create: boolean): Guard | undefined {
    const { paces } = this;
    if (paces.size === 0 && !create) return undefined;
    paces.sweep(core.paceIsAtRest);
    const key = keyOf();
    if (create && !paces.has(key)) paces.set(key, new Guard(Slot.RateLimit, core.newPace));
    return paces.get(key)?.reach();
  }
}
