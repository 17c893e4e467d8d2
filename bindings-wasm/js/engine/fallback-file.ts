// Node can load the fallback on demand and still at once, so it need not parse it at every start.

import type { Core, Imports } from "./types.js";

export function instantiate(imports: Imports): Core {
  const load = process.getBuiltinModule("node:module").createRequire(import.meta.url);
  return load("./fallback.cjs").instantiate(imports);
}
