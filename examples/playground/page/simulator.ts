import type { Job, Reply } from "./types.js";

let idle: Worker | undefined;
let running: Worker | undefined;

/** Drops the simulation that is running, if any. Its reply never comes. */
export function cancel(): void {
  running?.terminate();
  running = undefined;
}

/** Simulates in a worker, so that the page stays responsive however long it takes. */
export function simulate(
  core: WebAssembly.Module,
  job: Job,
  onReply: (reply: Reply) => void,
): void {
  cancel();
  const worker = idle ?? new Worker("worker.js", { type: "module" });
  [idle, running] = [undefined, worker];
  worker.onmessage = ({ data }: MessageEvent<Reply>) => {
    if (running !== worker) return;
    [idle, running] = [worker, undefined];
    onReply(data);
  };
  worker.onerror = () => running === worker && onReply({ problem: "The simulator did not load." });
  worker.postMessage({ core, job });
}
