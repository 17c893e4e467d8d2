import { writeFile } from "node:fs/promises";
import { test } from "node:test";
import * as esbuild from "esbuild";
import workerd from "workerd";
import { run } from "./harness/run.js";
import { trial } from "./harness/trial.js";

function runtime(program, ...args) {
  const env = { DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" };
  return (plan) => run(program, args, { env: { ...env, PLAN: JSON.stringify(plan) } });
}

test("Bun retries", () => trial(runtime("bun", "app/module.js")));

test("Deno retries", () =>
  trial(runtime("deno", "run", "--allow-net=127.0.0.1", "--allow-env=PLAN", "app/module.js")));

async function work(plan, conditions) {
  const outfile = "worker.bundle.js";
  await esbuild.build({
    entryPoints: ["app/worker.js"],
    outfile,
    bundle: true,
    format: "esm",
    conditions,
  });
  const config = `
    using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (services = [
      (name = "loopback", network = (allow = ["local"])),
      (name = "main", worker = (
        modules = [(name = "worker.js", esModule = embed "${outfile}")],
        compatibilityDate = "${workerd.compatibilityDate}",
        bindings = [(name = "PLAN", json = ${JSON.stringify(JSON.stringify(plan))})],
        globalOutbound = "loopback",
      )),
    ]);`;
  await writeFile("worker.capnp", config);
  await run(workerd.default, ["test", "worker.capnp"]);
}

test("workerd retries, bundled with Wrangler's conditions", () =>
  trial((plan) => work(plan, ["workerd", "worker", "browser"]), { engine: "javascript" }));

test("workerd falls back by itself when it is given the wasm", () =>
  trial((plan) => work(plan, []), { engine: "javascript" }));
