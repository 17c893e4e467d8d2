// What `src/lib.rs` gives.

export interface Description {
  /** The numbers in force, defaults included. */
  settings: Record<string, number | null>;
  /** For each sample call, its first delays in milliseconds. */
  delays: number[][];
  /** By language. */
  code: Record<string, string>;
}

/** A figure is `null` where no call was simulated. */
export interface Outcome {
  title: string;
  load: number[];
  success: (number | null)[];
  requestsPerCall: number | null;
  successPercent: number | null;
  slowestMs: number;
  cutAtSecond: number | null;
}

export interface Simulation {
  description: string;
  seconds: number;
  during: [number, number];
  outcomes: Outcome[];
}

export interface Job {
  policy: string;
  fault: string;
}

export type Reply = { simulation: Simulation } | { problem: string };
