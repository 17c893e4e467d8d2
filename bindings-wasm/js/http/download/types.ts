export type Problem = "changed" | "range" | "length" | "status" | "digest";

/** The body could not be put together, and the fault was in the replies, not in the connection. */
export class DownloadError extends Error {
  override readonly name = "DownloadError";

  /** @param status That of a reply that held no file. */
  constructor(
    readonly problem: Problem,
    message: string,
    readonly status?: number,
  ) {
    super(status ? `${message}: status ${status}` : message);
  }
}

/** @internal Where the bytes of a body go. */
export interface Sink {
  restart?(): unknown;
  write(chunk: Uint8Array, received: number, total: number | undefined): unknown;
  /** Whether the bytes are the right ones. It is asked when all have come. */
  check?(): Promise<boolean>;
}

/** @internal `relance/download` is a bundle of its own, and passes its file to `fetch` under this key. */
export const SINK = "relance.sink";
