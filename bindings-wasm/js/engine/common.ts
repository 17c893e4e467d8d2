// CommonJS can load the fallback at once.

import { lanes, ranked } from "../generated/bytes.js";
import { compile } from "./compile.js";
import type { Core, Imports } from "./types.js";
import { unpack } from "./unpack.js";

export function instantiate(imports: Imports): Core {
  const core = compile(() => unpack(ranked, lanes), imports);
  return core ?? require("./fallback.cjs").instantiate(imports);
}
