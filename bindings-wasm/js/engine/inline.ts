// The wasm is in the bundle, so no bundler needs a setting and no first use has to wait. The
// fallback is fetched only where WebAssembly is refused.

import { packed } from "../generated/bytes.js";
import { compile } from "./compile.js";
import type { Core, Imports } from "./types.js";
import { unpack } from "./unpack.js";

export function instantiate(imports: Imports): Core | Promise<Core> {
  const core = compile(() => unpack(packed), imports);
  return core ?? import("./fallback.js").then((it) => it.instantiate(imports));
}
