// Turns wasm-bindgen's module into the two engines: its bytes, and the same code as JavaScript.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import binaryen from "binaryen";
import { transformSync } from "esbuild";
import { pack } from "./pack.js";

const { Features } = binaryen;
const FEATURES =
  Features.MutableGlobals |
  Features.SignExt |
  Features.NontrappingFPToInt |
  Features.BulkMemory |
  Features.BulkMemoryOpt |
  Features.ReferenceTypes;

/**
 * A trap, such as JavaScript's stack running out, skips the code that pops the module's own stack.
 * Real use takes a few kilobytes, so an export that finds half of it gone starts afresh.
 */
function addStackRecovery(module) {
  const { name, init } = binaryen.getGlobalInfo(module.getGlobalByIndex(0));
  const top = binaryen.getExpressionInfo(init).value;
  const { global, i32 } = module;
  const isLost = i32.lt_u(global.get(name, binaryen.i32), i32.const(top / 2));
  const body = module.if(isLost, global.set(name, i32.const(top)));
  module.addFunction("recover", binaryen.none, binaryen.none, [], body);
}

function recoverOnEntry(module, exported) {
  const { params, results } = binaryen.getFunctionInfo(module.getFunction(exported.value));
  const given = binaryen.expandType(params).map((type, index) => module.local.get(index, type));
  const body = [
    module.call("recover", [], binaryen.none),
    module.call(exported.value, given, results),
  ];
  const entry = `${exported.name} entry`;
  module.addFunction(entry, params, results, [], module.block(null, body, results));
  module.removeExport(exported.name);
  module.addFunctionExport(entry, exported.name);
}

function optimise(bytes) {
  const module = binaryen.readBinary(bytes);
  module.setFeatures(FEATURES);
  addStackRecovery(module);
  // Only numbers cross the boundary, and wasm2js cannot translate the externref table.
  for (let index = module.getNumExports() - 1; index >= 0; index--) {
    const exported = binaryen.getExportInfo(module.getExportByIndex(index));
    if (exported.name.startsWith("__")) module.removeExport(exported.name);
    else if (exported.kind === binaryen.ExternalFunction) recoverOnEntry(module, exported);
  }
  binaryen.setOptimizeLevel(2);
  binaryen.setShrinkLevel(2);
  // The stack comes first in memory, and never gets near its end.
  binaryen.setLowMemoryUnused(true);
  module.optimize();
  module.runPasses(["flatten", "rereloop"]);
  module.optimize();
  module.optimize();
  module.runPasses(["strip-debug", "strip-producers", "strip-target-features"]);
  if (!module.validate()) throw new Error("the optimised module is invalid");
  return module;
}

/** Gives the short name of each export whose own has two words, and so is no other object's property. */
function shortenExports(module) {
  const exports = Array.from({ length: module.getNumExports() }, (_, index) =>
    binaryen.getExportInfo(module.getExportByIndex(index)),
  );
  const short = {};
  for (const [index, { name, value }] of exports.entries()) {
    if (!/[A-Z]/.test(name)) continue;
    short[name] = `$${index.toString(36)}`;
    module.removeExport(name);
    module.addFunctionExport(value, short[name]);
  }
  return short;
}

function saturatingCast(type, sign) {
  const bits = BigInt(type.slice(1));
  const least = sign === "s" ? -(2n ** (bits - 1n)) : 0n;
  const beyond = least + 2n ** bits;
  const when = (test, value) => `(if ${test} (then (return (${type}.const ${value}))))`;
  return `(func $saturate_${type}_${sign} (param $x f64) (result ${type})
    ${when("(f64.ne (local.get $x) (local.get $x))", 0)}
    ${when(`(f64.le (local.get $x) (f64.const ${least}))`, least)}
    ${when(`(f64.ge (local.get $x) (f64.const ${beyond}))`, beyond - 1n)}
    (${type}.trunc_f64_${sign} (local.get $x)))`;
}

/** Rust's casts saturate. wasm2js lets them wrap, and binaryen's own lowering gives zero. */
function spellOutCasts(text) {
  const casts = new Set();
  const calling = text.replace(/(i32|i64)\.trunc_sat_f64_([su])/g, (_, type, sign) => {
    casts.add(saturatingCast(type, sign));
    return `call $saturate_${type}_${sign}`;
  });
  return calling.replace(/\)\s*$/, () => `${[...casts].join("\n")})`);
}

function translate(module, file) {
  const lowered = binaryen.parseText(spellOutCasts(module.emitText()));
  lowered.setFeatures(FEATURES);
  writeFileSync(file, lowered.emitBinary());
  const wasm2js = createRequire(import.meta.url).resolve("binaryen/bin/wasm2js");
  // Without the feature, any saturating cast that is left fails the build.
  const features = ["--enable-bulk-memory", "--enable-reference-types"];
  const flags = ["--emscripten", "-Oz", "--disable-nontrapping-float-to-int", ...features];
  return execFileSync(process.execPath, [wasm2js, file, ...flags], { encoding: "utf8" });
}

/** The bundler inlines these, so the two sides of the boundary number nothing by hand. */
function enumsOf(file) {
  return readFileSync(file, "utf8")
    .match(/^export enum .*?^}/gms)
    .join("\n");
}

function asJavaScript(module, folder) {
  const source = `export ${translate(module, join(folder, "lowered.wasm"))}`;
  return transformSync(source, { minify: true, format: "esm" }).code;
}

/** Returns the names that the exports have been given. */
export function writeEngines(folder) {
  const write = (name, text) => writeFileSync(join(folder, name), text);
  const module = optimise(readFileSync(join(folder, "relance_wasm_bg.wasm")));
  const exportNames = shortenExports(module);
  const bytes = Buffer.from(module.emitBinary());
  write("enums.ts", enumsOf(join(folder, "relance_wasm.d.ts")));
  write("core.wasm", bytes);
  write("bytes.js", `export const packed = ${JSON.stringify(pack(bytes))};`);
  write("bytes.d.ts", 'export const packed: import("../engine/unpack.js").Packed;');

  // `relance/redis` runs a few times a second, so it has only the engine that works everywhere.
  const store = optimise(readFileSync(join(folder, "relance_wasm_store_bg.wasm")));
  write("store.js", asJavaScript(store, folder));
  write("store.d.ts", "export function instantiate(imports: object): unknown;");
  write("store-enums.ts", enumsOf(join(folder, "relance_wasm_store.d.ts")));

  write("fallback.js", asJavaScript(module, folder));
  write(
    "fallback.d.ts",
    `import type { Core, Imports } from "../engine/types.js";
     export function instantiate(imports: Imports): Core;`,
  );
  return exportNames;
}
