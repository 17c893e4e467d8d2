import { core, numeric } from "./core.js";
import { refused } from "./refusals.js";
import { Slot, State } from "./state.js";

/** Bounds the attempts in flight, and refuses the rest at once. A waiting call holds no slot. */
export class Bulkhead {
  /** @internal */
  readonly memory = new State(Slot.Bulkhead);

  constructor(limit: number) {
    this.memory.enter();
    if (!core.newBulkhead(numeric(limit))) throw refused({ limit });
  }

  get inFlight(): number {
    this.memory.enter();
    return core.inFlight();
  }
}
