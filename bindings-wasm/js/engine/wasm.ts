import { instantiate as instantiateFallback } from "#fallback";
import { base64 } from "../generated/bytes.js";
import type { Core, Imports } from "./types.js";

function decode(): Uint8Array<ArrayBuffer> {
  // Buffer takes a tenth of the time, and the loop would be a good part of the first call.
  if (globalThis.Buffer) return globalThis.Buffer.from(base64, "base64");
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

export function instantiate(imports: Imports): Core {
  try {
    const module = new WebAssembly.Module(decode());
    return new WebAssembly.Instance(module, imports).exports as unknown as Core;
  } catch {
    // WebAssembly is missing, or a content security policy or the runtime refuses to compile it.
    return instantiateFallback(imports);
  }
}
