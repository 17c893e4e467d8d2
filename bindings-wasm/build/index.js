// Builds dist/ from js/. `cargo xtask` runs this once wasm-bindgen has filled js/generated.

import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { writeEngines } from "./engines.js";

const require = createRequire(import.meta.url);
process.chdir(fileURLToPath(new URL("..", import.meta.url)));

rmSync("dist", { recursive: true, force: true });
const exportNames = writeEngines("js/generated");

function bundle(file, entry, engine = "inline") {
  buildSync({
    entryPoints: [`js/${entry}.ts`],
    outfile: `dist/${file}`,
    format: file.endsWith(".cjs") ? "cjs" : "esm",
    alias: { "#engine": `./js/engine/${engine}.ts` },
    external: ["@opentelemetry/api", "./fallback.js", "./fallback.cjs", "relance", "node:*"],
    absWorkingDir: process.cwd(),
    bundle: true,
    target: "es2021",
    minifySyntax: true,
    minifyWhitespace: true,
    mangleProps: new RegExp(`^(${Object.keys(exportNames).join("|")})$`),
    mangleCache: exportNames,
  });
}

/** Before Node 20.19 `require` cannot load an ES module, so there `import` loads the CommonJS one. */
function wrapCommonJs(name) {
  const names = Object.keys(require(`../dist/${name}.cjs`));
  const text = `import all from "./${name}.cjs";\nexport const { ${names.join(", ")} } = all;\n`;
  writeFileSync(`dist/${name}.old-node.js`, text);
}

function writeTypes() {
  const tsc = join(dirname(require.resolve("typescript/package.json")), "bin", "tsc");
  execFileSync(process.execPath, [tsc], { stdio: "inherit" });
  const files = readdirSync("dist/types", { recursive: true });
  const pending = new Set(
    ["index", "http/download/index", "observe/otel", "observe/testing", "redis/index"].map(
      (name) => `${name}.d.ts`,
    ),
  );
  for (const file of pending) {
    const text = readFileSync(join("dist/types", file), "utf8");
    for (const [, path] of text.matchAll(/"(\.[^"]+)\.js"/g)) {
      pending.add(join(dirname(file), `${path}.d.ts`));
    }
    const twin = join("dist/types", file.replace(/\.ts$/, ".cts"));
    writeFileSync(twin, text.replaceAll('.js"', '.cjs"'));
  }
  // What no entry point mentions is internal.
  for (const file of files.filter((file) => file.endsWith(".ts") && !pending.has(file))) {
    rmSync(join("dist/types", file));
  }
}

writeTypes();
for (const extension of ["js", "cjs"]) {
  bundle(`index.${extension}`, "index", extension === "js" ? "inline" : "common");
  bundle(`fallback.${extension}`, "engine/fallback");
  bundle(`no-wasm.${extension}`, "index", "fallback");
  bundle(`download.${extension}`, "http/download/index");
  bundle(`otel.${extension}`, "observe/otel");
  bundle(`redis.${extension}`, "redis/index");
  bundle(`testing.${extension}`, "observe/testing");
}
bundle("node.js", "index", "files");
copyFileSync("js/generated/core.wasm", "dist/core.wasm");
wrapCommonJs("index");
wrapCommonJs("no-wasm");
