// The bodies of responses: one that a waiting call must not hold, and one that may be cut later.

import { after } from "../call/timers.js";
import type { Thrown } from "../errors/index.js";

/** Frees a body's connection. The promise may never settle, so nobody waits for it. */
export function close(body: Thrown): void {
  if (body?.cancel) body.cancel().catch(() => {});
  else body?.destroy?.();
}

/** What a made `Response` would lose, or refuse to be given. */
const KEPT = ["url", "redirected", "type", "status", "statusText", "headers"] as const;

export function disguise(made: Response, original: Response): Response {
  const { clone } = made;
  for (const name of KEPT) Object.defineProperty(made, name, { value: original[name] });
  return Object.defineProperty(made, "clone", {
    value: () => disguise(clone.call(made), original),
  });
}

/** Reads the start of a failed response's body, which frees its connection, and gives it back. */
export class ReadAhead {
  readonly chunks: Uint8Array[] = [];
  private readonly reader: ReadableStreamDefaultReader<Uint8Array>;
  private next: Promise<ReadableStreamReadResult<Uint8Array>> | undefined;
  private stop: (() => void) | undefined;

  /** Other implementations of `fetch` have no such stream, and a hook may have taken it. */
  static canRead({ body, bodyUsed }: Response): boolean {
    return !!body?.getReader && !bodyUsed && !body.locked;
  }

  constructor(
    private readonly response: Response,
    private readonly signals: AbortSignal[] | undefined,
  ) {
    this.reader = (response.body as ReadableStream<Uint8Array>).getReader();
  }

  /** Gives a response that stands in for the original. `keepsRest` loses nothing past the limits. */
  async read(bytes: number, ms: number, keepsRest: boolean): Promise<Response> {
    const late = new Promise<undefined>((resolve) => {
      this.stop = after(ms, () => resolve(undefined));
    });
    let left = bytes;
    let result: ReadableStreamReadResult<Uint8Array> | undefined;
    for (;;) {
      this.next = this.reader.read();
      // If the body breaks, whoever reads the stand-in finds out.
      result = await Promise.race([this.next.catch(() => ({ done: true }) as typeof result), late]);
      if (!result || result.done || result.value.length > left) break;
      this.chunks.push(result.value);
      left -= result.value.length;
    }
    this.stop?.();
    if (!result?.done && !keepsRest) {
      const limit = result ? `${bytes} bytes` : `${Math.ceil(ms)} ms`;
      const message = `the rest of this body was dropped after ${limit}, to free its connection for a retry`;
      this.next = Promise.reject(new TypeError(message));
      this.next.catch(() => {});
      this.close();
    }
    return this.standIn();
  }

  close(): void {
    this.stop?.();
    close(this.reader);
  }

  private standIn(): Response {
    const { response, reader } = this;
    const chunks = this.chunks.values();
    const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
      for (const signal of this.signals ?? []) if (signal.aborted) throw signal.reason;
      let result: Partial<IteratorResult<Uint8Array>> = chunks.next();
      if (result.done) {
        result = (await (this.next ?? reader.read())) as IteratorResult<Uint8Array>;
        this.next = undefined;
      }
      if (result.done) controller.close();
      else controller.enqueue(result.value);
    };
    const body = new ReadableStream({ pull, cancel: () => this.close() }, { highWaterMark: 0 });
    const status = Math.min(response.status, 599);
    return disguise(new Response(body, { status, headers: response.headers }), response);
  }
}

const READERS = ["arrayBuffer", "blob", "bytes", "formData", "json", "text"] as const;

/** Has `watch` see each read of the whole body. */
export function watchReads(response: Response, watch: (read: Promise<unknown>) => void): void {
  for (const name of READERS) {
    const original: (() => Promise<unknown>) | undefined = response[name];
    if (!original) continue;
    const value = (): Promise<unknown> => {
      const read = original.call(response);
      watch(read);
      // A rejection that the caller does not handle must still be reported.
      return read.then();
    };
    Reflect.defineProperty(response, name, { value, configurable: true, writable: true });
  }
}
