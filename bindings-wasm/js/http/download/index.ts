// `relance/download`. It takes nothing but `fetch` from the main bundle, which has no file system.

import { fetch } from "relance";
import type { Fetch, HttpOptions } from "../types.js";
import { File } from "./file.js";
import { SINK } from "./types.js";

export interface DownloadOptions {
  /** Refuses a file whose SHA-256 is not this one, in hexadecimal. */
  sha256?: string | undefined;
  /** Gets the bytes so far, and the total if it is known. The count falls on starting over. */
  onProgress?: ((received: number, total: number | undefined) => unknown) | undefined;
  signal?: AbortSignal | undefined;
  headers?: HeadersInit | undefined;
  /** Changes the client's options for this download. */
  retry?: HttpOptions | false | undefined;
  /** A client from `createFetch`. Default: relance's `fetch`. */
  fetch?: Fetch | undefined;
}

const NAMES = ["sha256", "onProgress", "signal", "headers", "retry", "fetch"];

function validate(options: DownloadOptions): void {
  const { sha256, onProgress } = options;
  // A digest that is misspelt, or given in place of the options, must not go unchecked.
  const unknown = Object.keys(options).find((name) => !NAMES.includes(name));
  if (unknown) throw new TypeError(`${unknown} is not one of the options ${NAMES.join(", ")}`);
  if (sha256 !== undefined && !/^\s*[0-9a-f]{64}\s*$/i.test(sha256)) {
    throw new TypeError(`sha256 must be 64 hexadecimal digits, got ${JSON.stringify(sha256)}`);
  }
  if (onProgress !== undefined && typeof onProgress !== "function") {
    throw new TypeError(`onProgress must be a function, got ${JSON.stringify(onProgress)}`);
  }
}

/** Saves `url` as `path`, which is not touched unless the whole file is right. */
export async function download(
  url: string | URL,
  path: string | URL,
  options: DownloadOptions = {},
): Promise<void> {
  validate(options);
  const { sha256, onProgress, fetch: send = fetch, ...init } = options;
  const headers = new Headers(init.headers);
  if (!headers.has("accept-encoding")) headers.set("accept-encoding", "identity");

  const file = new File(sha256?.trim().toLowerCase(), onProgress);
  await file.replace(path, async () => {
    const response = await send(String(url), { ...init, headers, [SINK]: file } as RequestInit);
    init.signal?.throwIfAborted();
    if (file.isChecked) return;
    await response?.body?.cancel();
    throw new TypeError("fetch must be a client from createFetch");
  });
}
