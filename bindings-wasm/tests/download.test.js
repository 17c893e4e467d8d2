import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmod, mkdtemp, readdir, readFile, rm, stat, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { Bulkhead, createFetch, DownloadError, fetch } from "relance";
import { download } from "relance/download";
import { startFaultServer } from "./fault-server.js";
import { node, root } from "./helpers.js";

const server = await startFaultServer();
const serve = (size, ...steps) => server.script(steps, { file: { size } });
const STALL = { cut_after: 600_000, fault: "stall" };
const posix = { skip: process.platform === "win32" };

/** The only file in its folder. */
async function oldFile(t) {
  const folder = await mkdtemp(join(tmpdir(), "download-"));
  t.after(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, "file"), "old");
  return join(folder, "file");
}

async function assertUntouched(path) {
  assert.deepEqual(await readdir(dirname(path)), ["file"]);
  assert.equal(await readFile(path, "utf8"), "old");
}

async function eventually(condition) {
  for (let tries = 0; !(await condition()); tries++) {
    assert.ok(tries < 1000);
    await sleep(20);
  }
}

for (const entry of ["relance", "relance/no-wasm"]) {
  test(`every download scenario ends with the right bytes through ${entry}`, async () => {
    const script = "bindings-wasm/tests/download-scenarios.js";
    const { played, problems } = JSON.parse(await node([script, entry, server.url]));
    assert.deepEqual(problems, []);
    assert.ok(played > 60);
  });
}

test("only the right digest replaces the file, also after starting over", async (t) => {
  const path = await oldFile(t);
  const right = await (await fetch((await serve(2e6, { version: 1 })).url)).text();
  const sha256 = createHash("sha256").update(right).digest("hex");
  const wrong = download((await serve(2e6)).url, path, { sha256 });
  await assert.rejects(
    wrong,
    (error) => error instanceof DownloadError && error.problem === "digest",
  );
  await assertUntouched(path);

  const { url } = await serve(2e6, { cut_after: 600_000 }, { version: 1 });
  await download(new URL(url), pathToFileURL(path), { sha256: ` ${sha256.toUpperCase()}\n` });
  assert.equal(await readFile(path, "utf8"), right);
});

test("bad arguments are refused before any request", async (t) => {
  const [path, script] = [await oldFile(t), await serve(10)];
  for (const [to, options, cause] of [
    [path, { sha256: "abc" }, /64 hexadecimal digits/],
    [path, { sha: "abc" }, /sha is not one of the options/],
    [path, { onProgress: 1 }, /onProgress must be a function/],
    [dirname(path), {}, /regular file/],
    [join(dirname(path), "missing", "file"), {}, /missing/],
  ]) {
    await assert.rejects(download(script.url, to, options), cause);
  }
  assert.equal(await script.arrivals(), 0);
  await assertUntouched(path);
});

test("neither a fallback nor a fetch that is not ours makes a file", async (t) => {
  const path = await oldFile(t);
  const retry = { delayMs: 1, fallback: () => new Response("spare") };
  await assert.rejects(download((await serve(10, 503)).url, path, { retry }), { status: 503 });
  const foreign = download((await serve(10)).url, path, { fetch: globalThis.fetch });
  await assert.rejects(foreign, /a client from createFetch/);
  await assertUntouched(path);
});

test("an abort, a deadline or a failing callback leaves nothing behind", async (t) => {
  const [path, controller] = [await oldFile(t), new AbortController()];
  const mistake = () => {
    throw new RangeError("mistake");
  };
  for (const [options, name] of [
    [{ signal: controller.signal, onProgress: () => controller.abort() }, "AbortError"],
    [{ retry: { deadlineMs: 700, attemptTimeoutMs: 600 } }, "TimeoutError"],
    [{ onProgress: mistake }, "RangeError"],
  ]) {
    const script = await serve(2e6, STALL);
    await assert.rejects(download(script.url, path, options), { name });
    await assertUntouched(path);
    await eventually(async () => (await script.record()).open_requests === 0);
  }
});

test("a full disk leaves nothing behind, and is not retried", posix, async (t) => {
  const [path, script] = [await oldFile(t), await serve(2e6)];
  const program = `import { download } from "relance/download";
    await download(...process.argv.slice(1)).catch((error) => console.log(error.code));`;
  const node = [process.execPath, "--input-type=module", "-e", program, script.url, path];
  const limited = ["-c", 'ulimit -f 100 && exec "$@"', "sh", ...node];
  assert.equal(execFileSync("sh", limited, { cwd: root, encoding: "utf8" }).trim(), "EFBIG");
  assert.equal(await script.arrivals(), 1);
  await assertUntouched(path);
});

test("attemptTimeoutMs ends at the headers", async (t) => {
  const path = await oldFile(t);
  const script = await server.script(["hang", { body: "new", body_delay_ms: 1500 }]);
  await download(script.url, path, { retry: { attemptTimeoutMs: 1000, delayMs: 1 } });
  assert.deepEqual([await readFile(path, "utf8"), await script.arrivals()], ["new", 2]);
});

test("more cuts than the budget holds are resumed with one slot, and reported", async (t) => {
  const [path, reports] = [await oldFile(t), []];
  const { url } = await serve(12e6, { cut_after: 200_000 });
  const onProgress = (...report) => reports.push(report);
  await download(url, path, { retry: { bulkhead: new Bulkhead(1), delayMs: 1 }, onProgress });
  assert.ok(reports.every(([received], index) => received > (reports[index - 1]?.[0] ?? 0)));
  assert.deepEqual(reports.at(-1), [12e6, 12e6]);
});

test("a link is written through, and a private file stays private", posix, async (t) => {
  const path = await oldFile(t);
  await Promise.all([symlink(path, `${path}.link`), chmod(path, 0o600)]);
  await download((await serve(10)).url, `${path}.link`);
  const { size, mode } = await stat(path);
  assert.deepEqual([size, mode & 0o777], [10, 0o600]);
});

test("a resumed response is the first one, and only resume resumes", async () => {
  const { url } = await serve(2e6, { cut_after: 600_000 });
  const headers = { range: "bytes=100-" };
  const response = await fetch(new Request(url, { headers }), { retry: { resume: true } });
  assert.deepEqual([response.status, response.url], [206, `${url}/`]);
  assert.equal((await response.arrayBuffer()).byteLength, 2e6 - 100);
  await assert.rejects((await fetch(url)).arrayBuffer());
});

test("a POST is not resumed", async () => {
  const script = await serve(2e6, { cut_after: 600_000 });
  await assert.rejects(
    (await createFetch({ resume: true })(script.url, { method: "POST" })).text(),
  );
  assert.equal(await script.arrivals(), 1);
});

test("an abort or a cancel stops a stream that is being resumed", async () => {
  for (const stop of ["abort", "cancel"]) {
    const script = await serve(2e6, { cut_after: 600_000 }, "hang");
    const controller = new AbortController();
    const response = await createFetch({ resume: true })(script.url, { signal: controller.signal });
    const reader = response.body.getReader();
    const drain = async () => (await reader.read()).done || drain();
    const ended = drain().catch((error) => error.name);
    await eventually(async () => (await script.arrivals()) === 2);
    await (stop === "abort" ? controller.abort() : reader.cancel());
    assert.equal(await ended, stop === "abort" ? "AbortError" : true);
    await eventually(async () => (await script.record()).open_requests === 0);
    assert.equal(await script.arrivals(), 2);
  }
});

test("only a program that imports relance/download gets file-system code", () => {
  const builtins = (contents) => {
    const stdin = { contents, resolveDir: root };
    const options = { stdin, bundle: true, write: false, format: "esm", external: ["node:*"] };
    return buildSync(options).outputFiles[0].text.match(/node:\w+/g) ?? [];
  };
  assert.deepEqual(builtins('export * from "relance";'), []);
  assert.ok(builtins('export * from "relance/download";').includes("node:fs"));
});
