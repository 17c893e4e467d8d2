import type { Core, Imports } from "./types.js";

/** Undefined if WebAssembly is missing, or a content security policy or the runtime refuses it. */
export function compile(bytes: () => Uint8Array<ArrayBuffer>, imports: Imports): Core | undefined {
  try {
    const module = new WebAssembly.Module(bytes());
    return new WebAssembly.Instance(module, imports).exports as unknown as Core;
  } catch {
    return undefined;
  }
}
