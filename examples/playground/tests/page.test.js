import assert from "node:assert/strict";
import { test } from "node:test";
import { follow, open, settled, snippet } from "./browser.js";

/** The table: for naive, backoff and budget, the requests per call and the success. */
async function figures(page, part) {
  await settled(page, part);
  const cells = (await page.locator("td").allTextContents()).map(Number.parseFloat);
  return [0, 3, 6].map((first) => ({ requests: cells[first], success: cells[first + 1] }));
}

const problem = (page) => page.getByRole("alert").textContent();

test("only the budget lets an overloaded server recover", async (t) => {
  const [naive, backoff, budget] = await figures(await open(t));
  assert.ok(naive.success < 5 && backoff.success < 5 && budget.success > 60);
  assert.ok(naive.requests > 3.5 && backoff.requests > 3.5 && budget.requests < 1.2);
});

test("each fault gives its own figures, and every chart is drawn", async (t) => {
  const page = await open(t);
  const seen = new Set();
  for (const name of ["Blip", "Outage", "Rate limit", "Overload"]) {
    await page.getByRole("radio", { name }).check();
    seen.add(JSON.stringify(await figures(page)));
  }
  assert.equal(seen.size, 4);
  const bluePixels = await page.$$eval("canvas", (canvases) =>
    canvases.map((canvas) => {
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      return data.filter((red, at) => at % 4 === 0 && data[at + 2] > red + 100).length;
    }),
  );
  assert.deepEqual(
    bluePixels.map((count) => count > 200),
    [true, true, true],
  );
});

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

test("a bad value gets the core's message, until it is fixed", async (t) => {
  const page = await open(t, "fault=blip");
  const attempts = page.getByLabel("Attempts");
  await attempts.fill("0");
  assert.equal(
    await problem(page),
    "attempts must be at least 1, got 0; it counts the first call, so use 1 for no retries",
  );
  assert.equal(await attempts.getAttribute("aria-invalid"), "true");
  assert.ok(await page.getByRole("button", { name: "Copy" }).isDisabled());

  await attempts.fill("1");
  const requests = (await figures(page, "attempts=1")).map((row) => row.requests);
  assert.deepEqual(requests, [1, 1, 1]);
  assert.equal(await page.getByRole("alert").count(), 0);
});

for (const [hash, message] of [
  ["delayMs=-5", /^delayMs must be a duration of 0 or more, got -5;/],
  ["delayMs=900&maxDelayMs=800", /^delayMs must not exceed maxDelayMs/],
  ["seed=%FF", /^seed must be a whole number/],
  ["atempts=3", /atempts.*attempts/],
  ["__proto__=1", /__proto__/],
  ["jitter=<b id=markup>x</b>", /^jitter must be .* got "<b id=markup>x<\/b>"/],
  ["<b id%3Dmarkup>=1", /<b id=markup>/],
  ["fault=<b id=markup>", /^fault must be a known name, got "<b id=markup>"; use one of blip,/],
]) {
  test(`the address #${hash} is refused, as text`, async (t) => {
    const page = await open(t, hash);
    assert.match(await problem(page), message);
    assert.equal(await page.locator("#markup").count(), 0);
  });
}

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
  const [naive] = await figures(page);
  assert.ok(naive.requests <= 4);
});

test("a storm too large to simulate is named, not summed up", async (t) => {
  const page = await open(t, "attempts=unlimited&fault=overload");
  await settled(page);
  assert.match(await page.locator("#description").textContent(), /Naive retries: too many/);
  assert.equal(await page.locator("td").first().textContent(), "too many");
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

test("nothing overflows a phone's width", async (t) => {
  const viewport = { width: 320, height: 640 };
  const page = await open(t, "attempts=12&attemptTimeoutMs=1500&seed=1&fault=outage", { viewport });
  await settled(page);
  await snippet(page, "Rust");
  const overflowing = await page.$$eval("html, section", (boxes) =>
    boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.id),
  );
  assert.deepEqual(overflowing, []);
});
