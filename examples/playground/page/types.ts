// What `src/lib.rs` gives.

export interface Snippet {
  text: string;
  /** The title of the row that it gives. */
  row: string;
  caveat?: string;
}

export interface Description {
  /** The numbers in force, defaults included. */
  settings: Record<string, number | null>;
  /** For each sample call, its first delays in milliseconds. */
  delays: number[][];
  /** By language. */
  code: Record<string, Snippet>;
}

/** A figure is `null` where no call was simulated. */
export interface Outcome {
  title: string;
  explanation: string;
  load: number[];
  success: (number | null)[];
  requestsPerCall: number | null;
  successPercent: number | null;
  slowestMs: number;
  /** Whether a call was still going when the run stopped. */
  outlasted: boolean;
  cutAtSecond: number | null;
}

export interface Simulation {
  description: string;
  seconds: number;
  during: [number, number];
  outcomes: Outcome[];
  /** The settings that changed nothing, each with the reason. */
  inert: Record<string, string>;
}

export interface Job {
  policy: string;
  fault: string;
}

export type Reply = { simulation: Simulation } | { problem: string };
