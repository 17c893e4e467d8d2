// Prints the npm package's tables. An argument keeps only the rows whose name has that word.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { CASES } from "./cases.js";
import { printHead, printRow } from "./table.js";

const here = fileURLToPath(new URL(".", import.meta.url));
const wanted = (name) => new RegExp(process.argv[2] ?? "", "i").test(name);

const measure = (...parameters) =>
  Number(execFileSync(process.execPath, parameters, { cwd: here }));
const whole = (number) => Math.round(number).toLocaleString("en");
const median = (numbers) => numbers.sort((a, b) => a - b)[numbers.length >> 1];

function named(rival) {
  const { version } = JSON.parse(readFileSync(`${here}/../../node_modules/${rival}/package.json`));
  return `${rival} ${version}`;
}

function overheads() {
  printHead("Path", "relance, ns", "Rival", "Its overhead, ns", "Times less");
  CASES.forEach(({ path, rivals }, index) => {
    if (!wanted(path)) return;
    const rounds = Object.keys(rivals).length > 0 ? 3 : 1;
    const overhead = (subject) =>
      median(Array.from({ length: rounds }, () => measure("time.js", index, subject)));
    const ours = overhead("relance");
    if (Object.keys(rivals).length === 0) printRow(path, whole(ours), "", "", "");
    for (const rival of Object.keys(rivals)) {
      const theirs = overhead(rival);
      printRow(path, whole(ours), named(rival), whole(theirs), (theirs / ours).toFixed(1));
    }
  });
}

function memory() {
  const [ours, theirs] = ["relance", "p-retry"].map((name) =>
    measure("--expose-gc", "memory.js", name),
  );
  const cells = [`${whole(ours)} B`, `${named("p-retry")}: ${whole(theirs)} B`];
  printRow("Memory of each of 100,000 waiting calls", ...cells);
}

function loadTime() {
  const files = [import.meta.resolve("relance"), "./empty.js"];
  const rounds = Array.from({ length: 31 }, () => files.map((file) => measure("load.js", file)));
  const [ours, empty] = files.map((_, index) => median(rounds.map((round) => round[index])));
  const cells = [`${ours.toFixed(1)} ms`, `an empty module: ${empty.toFixed(1)} ms`];
  printRow("Loading and the first call", ...cells);
}

/** The first load of a bundle: what it imports dynamically is a chunk of its own. */
function gzipped(contents) {
  const options = { bundle: true, minify: true, format: "esm", splitting: true, outdir: "out" };
  const stdin = { contents, resolveDir: here };
  const { outputFiles } = buildSync({ ...options, stdin, write: false });
  const first = outputFiles.filter(({ path }) => !/fallback-[^/]*$/.test(path));
  const bytes = first.reduce((sum, file) => sum + gzipSync(file.contents).length, 0);
  return `${(bytes / 1000).toFixed(1)} KB`;
}

function sizes() {
  const ky = `${named("ky")}: ${gzipped(`export { default } from "ky"`)}`;
  for (const [imports, entry] of [
    ["retry, fetch", "relance"],
    ["retry", "relance"],
    ["retry, fetch", "relance/no-wasm"],
  ]) {
    const size = gzipped(`export { ${imports} } from "${entry}"`);
    printRow(`The first load of \`{ ${imports} }\` from \`${entry}\`, gzipped`, size, ky);
  }
  for (const [part, file] of [
    ["Of that, the wasm", "bytes"],
    ["The fallback, where WebAssembly is refused", "fallback"],
  ]) {
    printRow(part, gzipped(`export * from "../../bindings-wasm/js/generated/${file}.js"`), "");
  }
}

console.log(`Node ${process.versions.node}. Overhead is a call's time less the bare call's.`);
overheads();
printHead("Cost", "relance", "Beside");
for (const table of [memory, loadTime, sizes]) if (wanted(table.name)) table();
