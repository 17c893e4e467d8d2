import assert from "node:assert/strict";
import { test } from "node:test";
import { evaluate } from "./helpers.js";

/** Keeps the module's instances where the rest of a program can see them. */
const SPY = `
  const instances = [];
  WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
    construct: (type, parameters) => instances[instances.push(new type(...parameters)) - 1],
  });`;
const RETRY = `console.log(await retry(({ attempt }) => attempt < 3 ? Promise.reject(1) : attempt, { delayMs: 1 }));`;

test("relance runs on wasm from its first use, and relance/no-wasm never does", async () => {
  for (const [entry, expected] of [
    ["relance", "0\n3\n1"],
    ["relance/no-wasm", "0\n3\n0"],
  ]) {
    const count = "console.log(instances.length);";
    const source = `${SPY} const { retry } = await import("${entry}"); ${count} ${RETRY} ${count}`;
    assert.equal(await evaluate(source), expected);
  }
});

test("it falls back by itself where WebAssembly is missing or refused", async () => {
  const program = `const { retry } = await import("relance"); ${RETRY}`;
  assert.equal(await evaluate(program, "--jitless"), "3");
  const refuse = "WebAssembly.Module = function () { throw new WebAssembly.CompileError() };";
  assert.equal(await evaluate(refuse + program), "3");
});

test("import and require give one module, also where require cannot load an ES module", async () => {
  const source = `
    import { createRequire } from "node:module";
    import { Policy } from "relance";
    console.log(createRequire(process.cwd() + "/")("relance").Policy === Policy);`;
  assert.equal(await evaluate(source), "true");
  if (process.features.require_module) {
    assert.equal(await evaluate(source, "--no-experimental-require-module"), "true");
  }
});

test("the wasm's memory is flat over a million calls and a million inline policies", async () => {
  const output = await evaluate(`${SPY}
    const { Breaker, Budget, Policy, retry } = await import("relance");
    const policy = new Policy();
    const size = () => instances[0].exports.memory.buffer.byteLength;
    const before = size();
    for (let index = 0; index < 1e6; index++) {
      await policy.run(() => index);
      await retry(() => index, { delayMs: index });
      if (index % 100 === 0) {
        const guards = { budget: new Budget(), breaker: new Breaker() };
        await retry(() => Promise.reject(index), { ...guards, attempts: 1 }).catch(() => {});
      }
    }
    console.log(size() - before);`);
  assert.equal(output, "0");
});

test("traps inside the wasm do not break later calls", async () => {
  const output = await evaluate(`
    import { Breaker, Policy, retry } from "relance";
    const options = { breaker: new Breaker(), deadlineMs: 60_000 };
    const { now } = performance;
    performance.now = () => { throw new RangeError("Maximum call stack size exceeded") };
    for (let count = 0; count < 5000; count++) await retry(() => 1, options).catch(() => {});
    performance.now = now;
    (function dive() {
      try { dive() } catch { new Policy({ attempts: 2 + Math.ceil(Math.random() * 9) }).schedule() }
    })();
    console.log(await retry(() => 1, options), new Policy({ jitter: "none" }).schedule());`);
  assert.equal(output, "1 [ 500, 1000, 2000 ]");
});
