import assert from "node:assert/strict";
import { test } from "node:test";
import { buildSync } from "esbuild";
import { retry, retryInfo } from "relance";
import { evaluate, root } from "./helpers.js";

/** Keeps the module's instances where the rest of a program can see them. */
const SPY = `
  const instances = [];
  WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
    construct: (type, parameters) => instances[instances.push(new type(...parameters)) - 1],
  });`;
const REFUSE = "WebAssembly.Module = function () { throw new WebAssembly.CompileError() };";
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
  assert.equal(await evaluate(REFUSE + program), "3");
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

test("the heap is flat over 200,000 calls, inline policies and guards", async () => {
  const output = await evaluate(
    `const { Breaker, Budget, Policy, RateLimit, retry } = await import("relance");
    const policy = new Policy();
    async function used(calls) {
      for (let index = 0; index < calls; index++) {
        await policy.run(() => index);
        await retry(() => index, { delayMs: index });
        if (index % 10) continue;
        const guards = { budget: new Budget(), breaker: new Breaker(), rateLimit: new RateLimit() };
        await retry(() => Promise.reject(new Error()), { ...guards, attempts: 1 }).catch(() => {});
      }
      // Dead buffers are freed in the background, which the next collection waits for.
      gc();
      gc();
      const { heapUsed, arrayBuffers } = process.memoryUsage();
      return heapUsed + arrayBuffers;
    }
    const before = await used(20_000);
    console.log((await used(200_000)) - before);`,
    "--expose-gc",
  );
  assert.ok(Number(output) < 1e6, output);
});

const BUNDLE = 'await import("./bindings-wasm/dist/index.js")';

test("on a strict page calls wait for the fallback, and what cannot wait names the fix", async () => {
  const output = await evaluate(`${REFUSE}
    const { Breaker, Bulkhead, createFetch, Hedge, Policy, RateLimit } = ${BUNDLE};
    const guards = { breaker: new Breaker(), bulkhead: new Bulkhead(1), hedge: new Hedge(), rateLimit: new RateLimit() };
    const policy = new Policy({ ...guards, delayMs: 1 });
    const bad = [new Policy({ attempts: 0 }), new Policy({ bulkhead: new Bulkhead(0) })];
    const send = async (_, { headers }) => new Response(headers.has("idempotency-key"));
    const keyed = createFetch({ fetch: send, idempotencyKey: true })("http://a.test/", { method: "POST" });
    try { policy.schedule() } catch (error) { console.log(error.message.includes("relance/no-wasm")) }
    const refusals = bad.map((each) => each.run(() => 0).catch((error) => error.message.split(" ")[0]));
    console.log(await policy.run(({ attempt }) => attempt < 3 ? Promise.reject(1) : attempt));
    console.log(...await Promise.all(refusals), await (await keyed).text(), policy.schedule().length);`);
  assert.equal(output, "true\n3\nattempts limit true 3");
});

test("a browser's first load leaves the fallback out", () => {
  const stdin = { contents: 'export { retry, fetch } from "relance"', resolveDir: root };
  const options = { bundle: true, splitting: true, format: "esm", outdir: "out", metafile: true };
  const { outputs } = buildSync({ ...options, stdin, write: false }).metafile;
  const kinds = outputs["out/stdin.js"].imports.filter(({ path }) => path.includes("fallback"));
  assert.deepEqual(
    kinds.map(({ kind }) => kind),
    ["dynamic-import"],
  );
});

test("a bundle leaves out the classes that a program does not import", () => {
  const bundled = (names) => {
    const stdin = { contents: `export { ${names} } from "relance"`, resolveDir: root };
    return buildSync({ stdin, bundle: true, format: "esm", write: false }).outputFiles[0].text;
  };
  const plain = bundled("retry, fetch");
  for (const name of ["Policy", "Breaker", "Bulkhead", "Hedge", "RateLimit"]) {
    const declaration = `var ${name} = class`;
    assert.ok(bundled(name).includes(declaration), name);
    assert.ok(!plain.includes(declaration), name);
  }
});

test("headers are read right after far more text than the wasm has room for", async () => {
  for (let seconds = 61; seconds < 400; seconds++) {
    const headers = {
      date: "Sun, 06 Nov 1994 08:49:00 GMT".padEnd(1000 - seconds),
      "retry-after": new Date(Date.UTC(1994, 10, 6, 8, 49, seconds))
        .toUTCString()
        .padStart(900, ","),
    };
    const error = Object.assign(new Error("busy"), { status: 503, headers });
    await assert.rejects(retry(() => Promise.reject(error)));
    assert.equal(retryInfo(error).retryAfterMs, seconds * 1000);
  }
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
