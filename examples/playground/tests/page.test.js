// The address, the history, loading and the keyboard.
import assert from "node:assert/strict";
import { test } from "node:test";
import { blank, figures, follow, open, problem, settled, snippet, visit } from "./browser.js";

test("the address keeps the policy and the fault", async (t) => {
  const page = await open(t, "fault=outage");
  await page.getByLabel("Attempts").fill("7");
  await page.getByRole("combobox", { name: "Jitter" }).selectOption("none");
  const before = await figures(page, "attempts=7&jitter=none&fault=outage");
  await page.reload();
  assert.deepEqual(await figures(page), before);
  assert.equal(await page.getByLabel("Attempts").inputValue(), "7");
  assert.deepEqual(JSON.parse(await snippet(page, "JSON")), { attempts: 7, jitter: "none" });
  const spread = await page.locator("#delays").getAttribute("aria-label");
  assert.match(spread, /^Retry 1: 500 ms to 500 ms\. .* Retry 6: 16 s to 16 s$/);

  await page.getByRole("button", { name: "Reset" }).click();
  assert.equal(new URL(page.url()).hash, "#fault=outage");
});

test("a link pasted into an open page is followed, also to values that no list offers", async (t) => {
  const page = await open(t, "fault=blip");
  await follow(page, "fault=blip&jitter=0.35&minDelayMs=40");
  await page.getByLabel("Shortest delay").waitFor();
  await page.getByLabel("Attempts").fill("3");
  await settled(page, "attempts=3&jitter=0.35&minDelayMs=40");
});

test("Back undoes Reset, even of what was typed an instant before", async (t) => {
  const page = await open(t, "attempts=7&fault=blip");
  await page.getByLabel("First delay").evaluate((box) => {
    box.value = "40";
    box.dispatchEvent(new Event("input", { bubbles: true }));
    document.getElementById("reset").click();
  });
  await page.getByRole("button", { name: "Reset" }).click();
  assert.deepEqual(JSON.parse(await snippet(page, "JSON")), {});

  await page.goBack();
  await page.locator("#snippet", { hasText: "attempts" }).waitFor();
  assert.deepEqual(JSON.parse(await snippet(page, "JSON")), { attempts: 7, delayMs: 40 });
  assert.equal(await page.getByLabel("Attempts").inputValue(), "7");
});

const tryAgain = (page) => page.getByRole("button", { name: "Try again" }).click();
const edit = (page) => page.getByLabel("First delay").fill("40");
async function reconnect(page) {
  await page.context().setOffline(true);
  await page.context().setOffline(false);
}

for (const [file, what, fail, cure, recover] of [
  ["*.wasm", "a lost connection", (route) => route.abort(), "Try again", tryAgain],
  ["*.wasm", "a 503", (route) => route.fulfill({ status: 503 }), "an edit", edit],
  ["*.wasm", "a cut body", (route) => route.fulfill({ body: "\0asm" }), "reconnecting", reconnect],
  ["worker.js", "a lost connection", (route) => route.abort(), "Try again", tryAgain],
]) {
  test(`after ${what} for ${file}, ${cure} brings the page back`, async (t) => {
    const page = await blank(t, { expected: /^Failed to load resource/ });
    await page.route(`**/${file}`, fail);
    await visit(page, "attempts=7&fault=blip");
    assert.match(await problem(page), /did not load/);
    await page.unrouteAll();

    await recover(page);
    await page.locator("tbody").first().waitFor();
    assert.match(await snippet(page, "Python"), /attempts=7,/);
    assert.equal(await page.locator("#problem:visible, #retry:visible").count(), 0);
  });
}

test("the worker does not download the wasm again", async (t) => {
  const page = await blank(t);
  const downloads = [];
  page.context().on("request", (request) => downloads.push(request.url().split("/").at(-1)));
  await visit(page, "fault=blip");
  await settled(page);
  assert.equal(downloads.filter((file) => file.endsWith(".wasm")).length, 1);
});

test("the page answers during a long simulation, which a newer one replaces", async (t) => {
  const page = await open(t, "fault=blip");
  // These timers run on the page's own thread, which they could not do while it simulated.
  const wasBusy = await page.evaluate(async () => {
    location.hash = "attempts=unlimited&delayMs=0.001&multiplier=1&fault=overload";
    await new Promise((resolve) => addEventListener("hashchange", resolve));
    for (let turn = 0; turn < 5; turn++) await new Promise((resolve) => setTimeout(resolve));
    const { ariaBusy } = document.getElementById("simulation");
    document.getElementById("reset").click();
    return ariaBusy;
  });
  assert.equal(wasBusy, "true");
  assert.ok((await figures(page))["Naive retries"].requests <= 4);
});

test("the keyboard alone sets a policy, picks a fault and copies the code", async (t) => {
  const page = await open(t, "fault=blip", { permissions: ["clipboard-read", "clipboard-write"] });
  const tabTo = async (selector) => {
    for (let presses = 0; !(await page.locator(`${selector}:focus`).count()); presses++) {
      assert.ok(presses < 30, `Tab never reaches ${selector}`);
      await page.keyboard.press("Tab");
    }
  };
  await tabTo("[name=attempts]");
  await page.keyboard.type("6\n");
  await tabTo("[name=fault]");
  await page.keyboard.press("ArrowRight");
  await settled(page, "attempts=6&fault=outage");
  await tabTo("[name=language]");
  await page.keyboard.press("ArrowRight");
  await tabTo("#copy");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Copied" }).waitFor();
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /attempts: 6,/);
});
