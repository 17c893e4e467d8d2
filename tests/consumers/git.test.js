// Follows the README in an empty project: a language's install lines, then its first example.
import assert from "node:assert/strict";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { delimiter, join, resolve } from "node:path";
import { describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { received, server } from "./harness/fault-server.js";
import { run } from "./harness/run.js";

const readme = await readFile(process.env.README, "utf8");
const blocks = [...readme.matchAll(/^```(\w+)\r?\n(.*?)^```/gms)];
const repository = pathToFileURL(process.env.REPOSITORY).href;

// What is under test is the install, so the compiler need not optimise.
const quickBuild = { CARGO_PROFILE_DEV_DEBUG: "false", CARGO_PROFILE_RELEASE_LTO: "false" };

async function follow(language, { project, file, command, env, calls = 1 }) {
  const index = blocks.findIndex(([, name]) => name === language);
  const [, , install] = blocks[index - 1];
  const [, , example] = blocks[index];
  assert.match(install, /\$RELANCE/);

  const options = { cwd: project, env: { ...quickBuild, ...env }, shell: true, timeout: 1_200_000 };
  for (const line of install.trim().split(/\r?\n/)) {
    await run(line.replaceAll("$RELANCE", repository), [], options);
  }
  const flaky = `${server.url}/s/${language}/503,200`;
  await writeFile(join(project, file), example.replaceAll("https://api.example.com", flaky));
  await run(command, [], options);
  assert.equal((await received(language)).length, calls + 1);
}

async function emptyProject(name) {
  const project = resolve(name);
  await mkdir(project);
  return project;
}

describe("the README's example runs after", { concurrency: true }, () => {
  test("cargo add --git", async () => {
    const project = await emptyProject("rust-user");
    await run("cargo", ["init", "--vcs=none"], { cwd: project });
    await follow("rust", { project, file: "src/main.rs", command: "cargo run --quiet" });
  });

  test("pip install git+", async () => {
    const project = await emptyProject("python-user");
    await run(process.env.PYTHON, ["-m", "venv", "venv"], { cwd: project });
    const programs = join(project, "venv", process.platform === "win32" ? "Scripts" : "bin");
    const env = { PATH: programs + delimiter + process.env.PATH, PIP_NO_CACHE_DIR: "1" };
    await follow("python", { project, file: "main.py", command: "python main.py", env, calls: 21 });
  });

  test("npm install git+", async () => {
    const project = await emptyProject("javascript-user");
    await writeFile(join(project, "package.json"), '{ "type": "module" }');
    await follow("js", { project, file: "main.js", command: "node main.js" });
  });
});
