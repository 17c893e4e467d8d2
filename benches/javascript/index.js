// Prints the npm package's tables. An argument keeps only the rows whose name has that word.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { CASES } from "./cases.js";

const here = fileURLToPath(new URL(".", import.meta.url));
const wanted = (name) => new RegExp(process.argv[2] ?? "", "i").test(name);

const measure = (...parameters) =>
  Number(execFileSync(process.execPath, parameters, { cwd: here }));
const whole = (number) => Math.round(number).toLocaleString("en");
const verdict = (isMet) => (isMet ? "met" : "**missed**");
const median = (numbers) => numbers.sort((a, b) => a - b)[numbers.length >> 1];
const printRow = (...cells) => console.log(`| ${cells.join(" | ")} |`);

function printHead(...cells) {
  console.log();
  printRow(...cells);
  console.log(`|${"---|".repeat(cells.length)}`);
}

function named(rival) {
  const { version } = JSON.parse(readFileSync(`${here}/../../node_modules/${rival}/package.json`));
  return `${rival} ${version}`;
}

function overheads() {
  printHead("Path", "relance, ns", "Rival", "Its overhead, ns", "Times less", "Target");
  CASES.forEach(({ path, rivals }, index) => {
    if (!wanted(path)) return;
    const rounds = Object.values(rivals).some(({ target }) => target) ? 3 : 1;
    const overhead = (subject) =>
      median(Array.from({ length: rounds }, () => measure("time.js", index, subject)));
    const ours = overhead("relance");
    if (Object.keys(rivals).length === 0) printRow(path, whole(ours), "", "", "", "");
    for (const [rival, { target }] of Object.entries(rivals)) {
      const theirs = overhead(rival);
      const goal = target ? `${target}x: ${verdict(theirs / ours >= target)}` : "";
      printRow(path, whole(ours), named(rival), whole(theirs), (theirs / ours).toFixed(1), goal);
    }
  });
}

function memory() {
  const [ours, theirs] = ["relance", "p-retry"].map((name) =>
    measure("--expose-gc", "memory.js", name),
  );
  const cells = [`${whole(ours)} B`, `${named("p-retry")}: ${whole(theirs)} B`];
  printRow(
    "Memory of each of 100,000 waiting calls",
    ...cells,
    `half: ${verdict(2 * ours <= theirs)}`,
  );
}

function loadTime() {
  const files = [import.meta.resolve("relance"), "./empty.js"];
  const rounds = Array.from({ length: 31 }, () => files.map((file) => measure("load.js", file)));
  const [ours, empty] = files.map((_, index) => median(rounds.map((round) => round[index])));
  const cells = [`${ours.toFixed(1)} ms`, `an empty module: ${empty.toFixed(1)} ms`];
  printRow("Loading and the first call", ...cells, `2 ms more: ${verdict(ours - empty < 2)}`);
}

function gzipped(contents) {
  const options = {
    stdin: { contents, resolveDir: here },
    bundle: true,
    minify: true,
    format: "esm",
  };
  return gzipSync(buildSync({ ...options, write: false }).outputFiles[0].contents).length / 1000;
}

function sizes() {
  const kb = (size) => `${size.toFixed(1)} KB`;
  const ky = gzipped(`export { default } from "ky"`);
  for (const [imports, entry, share] of [
    ["retry, fetch", "relance", 1],
    ["retry", "relance", 0.5],
    ["retry, fetch", "relance/no-wasm", 1],
  ]) {
    const size = gzipped(`export { ${imports} } from "${entry}"`);
    const goal = `${share === 1 ? "no more" : "half"}: ${verdict(size <= ky * share)}`;
    printRow(
      `\`{ ${imports} }\` from \`${entry}\`, gzipped`,
      kb(size),
      `${named("ky")}: ${kb(ky)}`,
      goal,
    );
  }
  for (const [part, file] of [
    ["the wasm, in hex", "bytes"],
    ["the fallback", "fallback"],
  ]) {
    const size = gzipped(`export * from "../../bindings-wasm/js/generated/${file}.js"`);
    printRow(`Of that, ${part}`, kb(size), "", "");
  }
}

console.log(`Node ${process.versions.node}. Overhead is a call's time less the bare call's.`);
overheads();
printHead("Cost", "relance", "Beside", "Target");
for (const table of [memory, loadTime, sizes]) if (wanted(table.name)) table();
