// Polls one guard's member, for as long as the guard is in use.

import { now } from "../engine/realm.js";
import { Step } from "../generated/store-enums.js";
import type { OnChange, Shared } from "../guards/fleet.js";
import type { Circuit } from "../observe/types.js";
import { type Client, type Command, kindOf, run } from "./client.js";
import { Engine } from "./engine.js";

/** What the members of one store share. */
export interface Ledger {
  readonly client: Client;
  readonly name: string;
  log(message: string): unknown;
  outage: number;
  isClosed: boolean;
}

/** Only the guard holds this, so that it can be collected while its member waits. */
export interface Port {
  readonly guard: Shared;
  readonly onChange: OnChange;
  /** Takes the guard out of its slot. */
  vacate(): void;
}

/** How soon it tries again while the main module is still loading. */
const LOADING_MS = 20;

export class Member {
  private readonly engine = new Engine();
  private readonly port: WeakRef<Port>;
  private readonly key: string;
  private readonly words: Int32Array;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private isTouched = false;
  private hasJoined = false;
  private cause = "";

  constructor(
    private readonly ledger: Ledger,
    port: Port,
    private readonly isBreaker: boolean,
  ) {
    const { engine } = this;
    engine.core.describe(isBreaker);
    const [start, size, prefix, suffix] = engine.answer<[number, number, string, string]>();
    this.words = new Int32Array(engine.core.memory.buffer, start, size / 4);
    this.key = prefix + ledger.name + suffix;
    this.port = new WeakRef(port);
    const view = this.reach(port);
    if (view && view.length !== this.words.length) {
      throw new TypeError("store comes from another version of relance; install only one");
    }
    this.poll();
  }

  /** A call is using the guard, so its state may be about to change. */
  touch(): void {
    if (!this.isTouched) this.pollIn(0);
    this.isTouched = true;
  }

  private pollIn(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.poll(), Math.ceil(ms));
    this.timer.unref?.();
  }

  private reach(port: Port): Int32Array | undefined {
    this.isTouched = true;
    try {
      return port.guard.reach().view;
    } catch {
      return undefined;
    }
  }

  private poll(reply?: number[]): void {
    const { engine, ledger, words } = this;
    const { core } = engine;
    const port = this.port.deref();
    const view = port && this.reach(port);
    const hasEnded = !port || ledger.isClosed;
    if (!view && !hasEnded) {
      this.pollIn(LOADING_MS);
      return;
    }
    // None of the user's code runs while the guard's state is on loan.
    if (view) words.set(view);
    if (!this.hasJoined) core.join(this.isBreaker, Math.random() * 2 ** 53, now());
    this.hasJoined = true;
    const before = this.circuit();
    core.swapOutage(ledger.outage);
    engine.offered = reply ?? [];
    if (reply) core.hear(reply.length, now());
    const step = hasEnded ? void core.leave(now()) : core.poll(now());
    const said = engine.answer();
    const after = this.circuit();
    ledger.outage = core.swapOutage(0);
    view?.set(words);
    if (view) port.vacate();
    if (hasEnded) return;

    this.isTouched = false;
    this.pollIn(step === Step.Wait ? (said[0] as number) : 0);
    if (step === Step.Send) this.send(said as Command);
    if (step === Step.Log) this.log(`${said[0]}${this.cause}`);
    if (after !== before) {
      const tell = async () => port?.onChange?.(after as Circuit);
      tell().catch((error) => this.log(`has a breaker whose onChange failed (${kindOf(error)})`));
    }
  }

  private circuit(): string | undefined {
    if (this.isBreaker) this.engine.core.circuit();
    return this.engine.answer<string[]>()[0];
  }

  private send(command: Command): void {
    this.cause = "";
    run(this.ledger.client, this.key, command).then(
      (reply) => this.poll(reply),
      (error) => {
        this.cause = ` (${kindOf(error)})`;
        this.poll([]);
      },
    );
  }

  private log(message: string): void {
    this.ledger.log(`store "${this.ledger.name}" ${message}`);
  }
}
