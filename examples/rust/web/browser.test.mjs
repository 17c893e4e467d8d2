// Runs the example in Chromium. `cargo xtask run rust-web` builds it and sets the variables.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";

const { CHROMIUM, FAULT_SERVER, WEB_EXAMPLE } = process.env;
let server, origin, browser, page;

before(async () => {
  server = spawn(FAULT_SERVER, { stdio: ["pipe", "pipe", "inherit"] });
  origin = JSON.parse(await once(createInterface(server.stdout), "line")).url;
  browser = await chromium.launch({ executablePath: CHROMIUM });
  page = await browser.newPage();
  await page.route("**/example/*", (route) =>
    route.fulfill({ path: join(WEB_EXAMPLE, route.request().url().split("/").at(-1)) }),
  );
  await page.goto(`${origin}/s/page/200`);
  await page.evaluate(async () => {
    const { setTimeout, clearTimeout } = globalThis;
    globalThis.timers = new Set();
    globalThis.setTimeout = (callback, delay) => {
      const timer = setTimeout(callback, delay);
      globalThis.timers.add(timer);
      return timer;
    };
    globalThis.clearTimeout = (timer) => {
      globalThis.timers.delete(timer);
      clearTimeout(timer);
    };
    globalThis.example = await import("/example/relance_web_example.js");
    await globalThis.example.default();
  });
});

after(async () => {
  server.stdin.end();
  await browser.close();
});

const load = (script, timeoutMs) =>
  page.evaluate((call) => globalThis.example.load(...call), [`/s/${script}`, timeoutMs]);

test("failures are retried after real waits, and no timer is left", async () => {
  assert.equal(await load("a/503,503,200", 60_000), "status 200 after 2 retries, breaker closed");
  const { requests } = await (await fetch(`${origin}/scripts/a`)).json();
  assert.ok(requests[2].at_ms >= 100, `the third came after ${requests[2].at_ms} ms`);
  assert.equal(await page.evaluate(() => globalThis.timers.size), 0);
});

test("hung attempts time out", async () => {
  await assert.rejects(load("b/hang", 100), /gave up after 4 attempts \(attempts\): timed out/);
});

test("a hedge overtakes a hung request, and the next call waits for its turn", async () => {
  const outcome = await page.evaluate(() => globalThis.example.race("/s/c/hang,200"));
  assert.equal(outcome, "1 hedge won, waited for a turn: true");
  assert.equal(await page.evaluate(() => globalThis.timers.size), 0);
});
