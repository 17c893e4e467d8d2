import { core, freshSeed, load, numeric } from "../engine/core.js";
import { realm, type Simulation } from "../engine/realm.js";
import { State } from "../engine/state.js";
import { Slot } from "../generated/enums.js";
import { copyOptions, refused, unknown } from "../settings/checks.js";

export interface BudgetOptions {
  /** How many failed retries it pays for. Default: 50. */
  capacity?: number | undefined;
}

/** A retry budget: one level for plain retries, and one for each origin that `fetch` calls. */
export class Budget {
  private readonly capacity: number | undefined;
  private readonly levels = new State(Slot.Budget);
  private readonly salt = freshSeed() >>> 0;
  private table: State | undefined;
  private simulation: Simulation | undefined;
  private plainIsLow = false;
  private keyedIsLow = false;

  constructor(options?: BudgetOptions) {
    const { capacity, ...others } = copyOptions(options);
    this.capacity = capacity;
    this.fill();
    for (const name of Object.keys(others)) throw unknown(name, ["capacity"]);
  }

  /** The level that plain retries use, from 0 to the capacity. */
  get level(): number {
    this.enter(false);
    return core.level();
  }

  private fill(): void {
    const { capacity } = this;
    load();
    this.levels.enter();
    if (!core.newBudget(capacity == null, numeric(capacity))) throw refused({ capacity });
    this.table?.leave();
    this.table = undefined;
    this.plainIsLow = this.keyedIsLow = false;
    this.simulation = realm.simulation;
  }

  /** @internal Whether a first attempt's success could raise a level. */
  isLow(keyed: boolean): boolean {
    return keyed ? this.keyedIsLow : this.plainIsLow;
  }

  /** @internal */
  enter(keyed: boolean): void {
    // Each test on virtual time starts with full budgets.
    if (this.simulation !== realm.simulation) this.fill();
    this.levels.enter();
    if (!keyed) return;
    const isNew = !this.table;
    this.table ??= new State(Slot.Table);
    this.table.enter();
    if (isNew) core.newTable();
  }

  /** @internal Follows each step of the core that had this budget. */
  refresh(keyed: boolean): void {
    if (keyed) this.keyedIsLow = !!core.isLow(true);
    else this.plainIsLow = !!core.isLow(false);
  }

  /** @internal A 53-bit hash. It is salted, so that no origin can pick another's level. */
  hash(key: string): number {
    let high = this.salt;
    let low = ~high;
    for (let index = 0; index < key.length; index++) {
      const code = key.charCodeAt(index);
      high = Math.imul(high ^ code, 0x9e3779b1);
      low = Math.imul(low ^ code, 0x85ebca6b) ^ (high >>> 15);
      high ^= low >>> 13;
    }
    return (high >>> 11) * 2 ** 32 + (low >>> 0);
  }
}
