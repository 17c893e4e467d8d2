// CommonJS can load the fallback at once.

import { packed } from "../generated/bytes.js";
import { compile } from "./compile.js";
import type { Core, Imports } from "./types.js";
import { unpack } from "./unpack.js";

export function instantiate(imports: Imports): Core {
  const core = compile(() => unpack(packed), imports);
  return core ?? require("./fallback.cjs").instantiate(imports);
}
