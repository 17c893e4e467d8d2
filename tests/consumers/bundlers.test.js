// Each bundler is told its input and output, and nothing about the package.
import assert from "node:assert/strict";
import { copyFile, mkdtemp } from "node:fs/promises";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import * as esbuild from "esbuild";
import * as vite from "vite";
import webpack from "webpack";
import { chromium, pageTrial, serve } from "./harness/browser.js";

const entry = resolve("app/bundled.js");

async function bundleTrial(t, bundle, headers, differences) {
  const folder = resolve(await mkdtemp("bundle-"));
  await copyFile("app/bundle.html", join(folder, "index.html"));
  await bundle(folder);
  await pageTrial(chromium, `${await serve(t, folder, headers)}/index.html`, differences);
}

test("a page on Vite's development server retries", async (t) => {
  const server = { host: "127.0.0.1", port: 0 };
  const dev = await vite.createServer({
    root: "app",
    logLevel: "warn",
    forceOptimizeDeps: true,
    server,
  });
  t.after(() => dev.close());
  await dev.listen();
  await pageTrial(chromium, dev.resolvedUrls.local[0]);
});

test("a page built by Vite retries", (t) =>
  bundleTrial(t, (outDir) =>
    vite.build({ root: "app", logLevel: "warn", build: { outDir, emptyOutDir: true } }),
  ));

async function withWebpack(path) {
  const output = { path, filename: "bundle.js" };
  const stats = await promisify(webpack)({ mode: "production", entry, output });
  assert.ok(!stats.hasErrors() && !stats.hasWarnings(), stats.toString());
}

test("a page built by webpack retries", (t) => bundleTrial(t, withWebpack));

test("a strict page built by webpack fetches the fallback's chunk", (t) => {
  const strict = { "content-security-policy": "script-src 'self'" };
  return bundleTrial(t, withWebpack, strict, { engine: "javascript", violated: true });
});

test("a page built by esbuild retries", (t) =>
  bundleTrial(t, async (folder) => {
    const outfile = join(folder, "bundle.js");
    const { warnings } = await esbuild.build({ entryPoints: [entry], bundle: true, outfile });
    assert.deepEqual(warnings, []);
  }));
