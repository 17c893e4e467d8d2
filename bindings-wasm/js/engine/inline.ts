// The wasm is in the bundle, so no bundler needs a setting and no first use has to wait. The
// fallback is fetched only where WebAssembly is refused.

import { compile } from "./compile.js";
import { decode } from "./hex.js";
import type { Core, Imports } from "./types.js";

export function instantiate(imports: Imports): Core | Promise<Core> {
  return compile(decode, imports) ?? import("./fallback.js").then((it) => it.instantiate(imports));
}
