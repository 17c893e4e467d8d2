import { core, numeric } from "../engine/core.js";
import { Slot } from "../generated/enums.js";
import { copyOptions, refused, refuseOthers } from "../settings/checks.js";
import { Guard } from "./guard.js";

export interface HedgeOptions {
  /** Sends the copy after this fixed time. Default: a time that it learns for each origin. */
  afterMs?: number | undefined;
}

/** Sends one copy of a slow attempt, while that helps. The first success wins. */
export class Hedge {
  /** @internal */
  readonly guard: Guard;

  constructor(options?: HedgeOptions) {
    const { afterMs, ...others } = copyOptions(options);
    this.guard = new Guard(Slot.Hedge, () => {
      refuseOthers(others, ["afterMs"]);
      if (!core.newHedge(afterMs == null, numeric(afterMs))) throw refused({ afterMs });
    });
    this.guard.check();
  }
}
