// Two faults of Bun 1.3's own `fetch`, either of which would pass a wrong body off as whole.

import { disguise } from "../body.js";
import type { Snapshot } from "../request.js";
import type { Fetch } from "../types.js";

export function guarded(request: Snapshot, send: Fetch): Fetch {
  return async (input, init) => {
    // When a reused connection is cut, it sends the request again, and appends the new body.
    const response = await send(input, request.with({ keepalive: false, ...init }));
    return "Bun" in globalThis && response.ok && response.body?.getReader
      ? alwaysReading(response)
      : response;
  };
}

/** It takes a cut for the end unless a read is pending. It buffers all that arrives in any case. */
function alwaysReading(response: Response): Response {
  const reader = (response.body as ReadableStream<Uint8Array>).getReader();
  const reads: Promise<ReadableStreamReadResult<Uint8Array>>[] = [];
  const read = (): void => {
    const next = reader.read();
    reads.push(next);
    // Whoever takes it from `reads` gets the error, after the bytes that came before.
    next.then(
      ({ done }) => done || read(),
      () => {},
    );
  };
  read();
  const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
    const chunk = (await reads.shift())?.value;
    if (chunk) controller.enqueue(chunk);
    else controller.close();
  };
  const cancel = (reason: unknown): Promise<void> => reader.cancel(reason);
  const body = new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
  return disguise(new Response(body, { headers: response.headers }), response);
}
