// Both engines are in the bundle: no bundler needs a setting, and no first use has to wait.

import { base64 } from "../generated/bytes.js";
import { compile } from "./compile.js";
import { instantiate as instantiateFallback } from "./fallback.js";
import type { Core, Imports } from "./types.js";

function decode(): Uint8Array<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

export function instantiate(imports: Imports): Core {
  return compile(decode, imports) ?? instantiateFallback(imports);
}
