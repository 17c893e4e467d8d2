// CommonJS can load the fallback at once.

import { compile } from "./compile.js";
import { decode } from "./hex.js";
import type { Core, Imports } from "./types.js";

export function instantiate(imports: Imports): Core {
  return compile(decode, imports) ?? require("./fallback.cjs").instantiate(imports);
}
