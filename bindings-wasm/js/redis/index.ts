// `relance/redis`: one quota and one breaker for a whole fleet, on Redis or Valkey.

import type { Fleet, OnChange, Shared } from "../guards/fleet.js";
import { type Client, isClient } from "./client.js";
import { Engine } from "./engine.js";
import { type Ledger, Member } from "./member.js";

export interface StoreOptions {
  /** Gets each warning, such as that the store is lost or back. Default: `console.warn`. */
  log?: ((message: string) => unknown) | undefined;
}

function checkName(name: unknown): void {
  const engine = new Engine();
  const text = typeof name === "string" ? name : "";
  engine.offered = text.split("", 256).map((unit) => unit.charCodeAt(0));
  if (!engine.core.isName(text.length)) throw new TypeError(engine.answer<string[]>()[0]);
}

/** Where the processes that call one dependency share a `RateLimit` and a `Breaker`. */
export class Store implements Fleet {
  /** @internal */
  private readonly ledger: Ledger;

  /**
   * @param client Your own node-redis or ioredis client.
   * @param name The dependency's name.
   */
  constructor(client: Client, name: string, options?: StoreOptions) {
    if (!isClient(client)) {
      const kind = Object(client) === client ? Object(client).constructor?.name : typeof client;
      throw new TypeError(`client must be a node-redis or ioredis client, got ${kind}`);
    }
    checkName(name);
    const { log = (message: string) => console.warn(`relance: ${message}`), ...others } =
      options ?? {};
    if (typeof log !== "function" || Object.keys(others).length > 0) {
      throw new TypeError("a Store's only option is log, which must be a function");
    }
    this.ledger = { client, name, log, outage: 0, isClosed: false };
    // A guard may be printed, and the client holds its password.
    Object.defineProperty(this, "ledger", { enumerable: false });
  }

  /** Stops using the client, and leaves it open. The guards go on as if the store were lost. */
  close(): void {
    this.ledger.isClosed = true;
  }

  attach(guard: Shared, isBreaker: boolean, vacate: () => void, onChange?: OnChange): void {
    const port = { guard, vacate, onChange, member: undefined as Member | undefined };
    port.member = new Member(this.ledger, port, isBreaker);
    guard.touch = () => port.member?.touch();
  }
}
