import { now, realm, type Simulation } from "../engine/realm.js";

export interface VirtualTimeOptions {
  /** The share of attempts that fail without running, from 0 to 1. Default: 0. */
  failureRate?: number | undefined;
  /** Chooses which attempts fail. Default: 0. */
  seed?: number | undefined;
  /** What they throw, or a function that makes it. Default: a connection reset. */
  error?: Error | (() => unknown) | undefined;
}

export interface VirtualClock {
  /** Every wait so far, in milliseconds. */
  readonly sleeps: number[];
  /** Lets time pass, as a slow attempt would. */
  advance(ms: number): void;
  /** Goes back to real time. */
  restore(): void;
}

interface Sleeper {
  at: number;
  wake(): void;
}

// Taken now, because a test may fake the timers as well.
const soon: (task: () => void) => unknown = globalThis.setImmediate ?? globalThis.setTimeout;

function connectionReset(): Error {
  return Object.assign(new Error("injected fault"), { code: "ECONNRESET" });
}

/** A Weyl sequence through MurmurHash3's finaliser. */
function uniform(seed: number): () => number {
  let state = seed | 0;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

function faults(options: VirtualTimeOptions): () => void {
  const { failureRate = 0, seed = 0, error = connectionReset, ...others } = options;
  for (const name of Object.keys(others)) {
    throw new TypeError(`unknown option "${name}"; use failureRate, seed or error`);
  }
  if (!(typeof failureRate === "number" && failureRate >= 0 && failureRate <= 1)) {
    throw new TypeError(`failureRate must be a number from 0 to 1, got ${String(failureRate)}`);
  }
  if (!Number.isSafeInteger(seed)) {
    throw new TypeError(`seed must be a whole number, got ${String(seed)}`);
  }
  const draw = uniform(seed);
  return () => {
    if (draw() < failureRate) throw typeof error === "function" ? error() : error;
  };
}

/**
 * Makes every wait pass at once, in order, until `restore`, and starts every guard afresh.
 * A time limit fires when `advance` passes it, or else on a real timer.
 */
export function virtualTime(options: VirtualTimeOptions = {}): VirtualClock {
  const outer = realm.simulation;
  const sleeps: number[] = [];
  /** The next to wake is the last. */
  let sleepers: Sleeper[] = [];
  const limits = new Set<Sleeper>();
  let isTicking = false;

  // One sleeper wakes per turn of the event loop, so that its call can go back to sleep first.
  function tick(): void {
    const next = sleepers.pop();
    isTicking = !!next;
    if (!next) return;
    simulation.now = Math.max(simulation.now, next.at);
    next.wake();
    soon(tick);
  }

  const simulation: Simulation = {
    now: now(),
    inject: faults(options),
    limit(ms, expire) {
      const stop = (): void => {
        clearTimeout(timer);
        limits.delete(limit);
      };
      const wake = (): void => {
        stop();
        expire();
      };
      const limit = { at: simulation.now + ms, wake };
      const timer = setTimeout(wake, Math.ceil(ms));
      limits.add(limit);
      return stop;
    },
    sleep(ms, wake) {
      const sleeper = { at: simulation.now + ms, wake };
      const sooner = sleepers.findIndex(({ at }) => at <= sleeper.at);
      sleepers.splice(sooner < 0 ? sleepers.length : sooner, 0, sleeper);
      sleeps.push(ms);
      if (!isTicking) soon(tick);
      isTicking = true;
      return () => {
        sleepers = sleepers.filter((other) => other !== sleeper);
      };
    },
  };
  realm.simulation = simulation;

  return {
    sleeps,
    advance(ms) {
      if (!(ms >= 0)) throw new TypeError(`ms must be a number that is not negative, got ${ms}`);
      simulation.now += ms;
      for (const limit of limits) if (limit.at <= simulation.now) limit.wake();
    },
    restore() {
      if (realm.simulation !== simulation) return;
      realm.simulation = outer;
      if (outer) outer.now = simulation.now;
      else realm.skew += Math.max(0, simulation.now - now());
    },
  };
}

/** Lets no call make more than `attempts`, so 1 turns retries off. Returns a function that ends it. */
export function maxAttempts(attempts: number): () => void {
  if (!(Number.isInteger(attempts) && attempts >= 1 && attempts <= 1e9)) {
    throw new TypeError(`attempts must be a whole number from 1 to 1e9, got ${String(attempts)}`);
  }
  const outer = realm.maxAttempts;
  realm.maxAttempts = attempts;
  return () => {
    realm.maxAttempts = outer;
  };
}
