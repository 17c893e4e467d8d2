// Both engines are in the bundle: no bundler needs a setting, and no first use has to wait.

import { hex } from "../generated/bytes.js";
import { compile } from "./compile.js";
import { instantiate as instantiateFallback } from "./fallback.js";
import type { Core, Imports } from "./types.js";

function decode(): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(hex.length / 2);
  return bytes.map((_, at) => Number.parseInt(hex.slice(2 * at, 2 * at + 2), 16));
}

export function instantiate(imports: Imports): Core {
  return compile(decode, imports) ?? instantiateFallback(imports);
}
