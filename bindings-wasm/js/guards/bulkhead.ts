import { core, numeric } from "../engine/core.js";
import { Slot } from "../generated/enums.js";
import { copyOptions, refused, refuseOthers } from "../settings/checks.js";
import { Guard } from "./guard.js";

export interface BulkheadOptions {
  /** How many calls may wait for a slot. Default: 0. */
  queue?: number | undefined;
}

/** Bounds the attempts in flight, and refuses what its queue cannot hold. A backoff holds no slot. */
export class Bulkhead {
  /** @internal */
  readonly guard: Guard;

  constructor(limit: number, options?: BulkheadOptions) {
    const { queue, ...others } = copyOptions(options);
    const fill = (): void => {
      refuseOthers(others, ["queue"]);
      if (!core.newBulkhead(numeric(limit), numeric(queue ?? 0))) throw refused({ limit, queue });
    };
    this.guard = new Guard(Slot.Bulkhead, fill, false);
    this.guard.check();
  }

  get inFlight(): number {
    this.guard.reach();
    return core.slotsTaken();
  }

  /** How many calls are in its queue. */
  get waiting(): number {
    return this.guard.line.size;
  }
}
