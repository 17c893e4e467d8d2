// Node can read either engine from a file at once, so it need not parse both at every start.

import { compile } from "./compile.js";
import type { Core, Imports } from "./types.js";

function read(): Uint8Array<ArrayBuffer> {
  return process.getBuiltinModule("node:fs").readFileSync(new URL("core.wasm", import.meta.url));
}

export function instantiate(imports: Imports): Core {
  const core = compile(read, imports);
  if (core) return core;
  const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);
  return require("./fallback.cjs").instantiate(imports);
}
