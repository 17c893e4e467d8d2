import { core, load, numeric } from "../engine/core.js";
import { State } from "../engine/state.js";
import { Slot } from "../generated/enums.js";
import { refused } from "../settings/checks.js";

/** Bounds the attempts in flight, and refuses the rest at once. A waiting call holds no slot. */
export class Bulkhead {
  /** @internal */
  readonly memory = new State(Slot.Bulkhead);

  constructor(limit: number) {
    load();
    this.memory.enter();
    if (!core.newBulkhead(numeric(limit))) throw refused({ limit });
  }

  get inFlight(): number {
    this.memory.enter();
    return core.inFlight();
  }
}
