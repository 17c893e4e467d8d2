// The table and the charts.
import assert from "node:assert/strict";
import { test } from "node:test";
import { blank, figures, follow, open, settled, snippet, visit } from "./browser.js";

const PHONE = { viewport: { width: 320, height: 640 } };

const marked = (page) => page.locator("tbody:has(mark:visible) b").allTextContents();
const row = (page, title) => page.locator("tbody", { has: page.getByText(title, { exact: true }) });

/** Runs in the page, and keeps each canvas's text in `labels` as it was last drawn. */
function recordLabels() {
  const { clearRect, fillText } = CanvasRenderingContext2D.prototype;
  Object.assign(CanvasRenderingContext2D.prototype, {
    clearRect(...area) {
      this.canvas.labels = [];
      clearRect.apply(this, area);
    },
    fillText(text, x, y) {
      const at = this.getTransform().transformPoint({ x, y });
      const { actualBoundingBoxLeft: left, actualBoundingBoxRight: right } = this.measureText(text);
      this.canvas.labels.push({ text, left: at.x - left, right: at.x + right, y: at.y });
      fillText.call(this, text, x, y);
    },
  });
}

async function openRecording(t, hash, options) {
  const page = await blank(t, options);
  await page.addInitScript(recordLabels);
  await visit(page, hash);
  await settled(page);
  return page;
}

const labels = (page, id) => page.$eval(`#${id}`, (canvas) => canvas.labels);

/** How far down the canvas each pixel of the budget's line, or of a delay's dot, lies. */
function bluePixels(page, id) {
  return page.$eval(`#${id}`, (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const depths = [];
    for (let at = 0; at < data.length; at += 4) {
      if (data[at + 2] > data[at] + 150) depths.push(Math.floor(at / 4 / canvas.width));
    }
    return depths;
  });
}

test("only the budget lets an overloaded server recover", async (t) => {
  const rows = await figures(await open(t));
  for (const { requests, success } of [rows["Naive retries"], rows["Your policy"]]) {
    assert.ok(success < 5 && requests > 3.5);
  }
  assert.ok(rows["With a budget"].success > 60 && rows["With a budget"].requests < 1.2);
});

test("each fault gives its own figures, and every chart is drawn", async (t) => {
  const page = await open(t);
  const faults = await page.locator("[name=fault]").all();
  const seen = new Set();
  for (const fault of faults) {
    await fault.check();
    seen.add(JSON.stringify(await figures(page)));
  }
  assert.equal(seen.size, faults.length);
  for (const id of ["load", "success", "delays"]) {
    assert.ok((await bluePixels(page, id)).length > 200, id);
  }
});

test("the slowest call is “over” only where calls outlast the run", async (t) => {
  const rows = await figures(await open(t, "delayMs=120000&jitter=none&fault=outage"));
  assert.equal(rows["Your policy"].slowest, "over 80 s");
  assert.equal(rows["Naive retries"].slowest, "80 ms");
});

test("a storm too large to simulate is named, not summed up", async (t) => {
  const page = await open(t, "attempts=unlimited&fault=overload");
  await settled(page);
  assert.match(await page.locator("#description").textContent(), /Naive retries: too many/);
  assert.equal(await row(page, "Naive retries").locator("td").first().textContent(), "too many");
});

test("the marked row is the one that the code gives, in each language and fault", async (t) => {
  const page = await open(t, "fault=blip");
  for (const fault of await page.locator("[name=fault]").all()) {
    await fault.check();
    const last = Object.keys(await figures(page)).at(-1);
    for (const language of ["Python", "JavaScript", "Rust", "JSON"]) {
      const title = language === "JSON" ? "Your policy" : last;
      const code = await snippet(page, language);
      assert.deepEqual(await marked(page), [title]);
      assert.ok((await page.locator("#gives").innerText()).includes(`“${title}”`));
      assert.equal(/budget/i.test(code), /budget/i.test(await row(page, title).innerText()));
    }
  }
  assert.match(await page.locator("#gives").innerText(), /only settings: add the Budget/);
  await follow(page, "attempts=0");
  assert.deepEqual(await marked(page), []);
});

test("a phone marks the user's own policy, and explains the budget", async (t) => {
  const page = await open(t, "fault=blip", PHONE);
  await settled(page);
  assert.match(await row(page, "Your policy").innerText(), /Your settings and nothing else/);
  assert.match(await row(page, "With a budget").innerText(), /budget that holds retries back/);
  assert.deepEqual(await marked(page), ["With a budget"]);
});

test("nothing overflows a phone's width", async (t) => {
  const hash = "attempts=12&delayMs=60000&attemptTimeoutMs=1500&seed=1&fault=outage";
  const page = await open(t, hash, PHONE);
  await settled(page);
  await snippet(page, "Rust");
  const overflowing = await page.$$eval("html, section", (boxes) =>
    boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.id),
  );
  assert.deepEqual(overflowing, []);
});

test("axis labels stay apart on a phone", async (t) => {
  const page = await openRecording(t, "fault=blip", PHONE);
  for (const policy of ["delayMs=100", "delayMs=200", "delayMs=0.01", "delayMs=20min&attempts=9"]) {
    await follow(page, `${policy}&fault=blip`);
    await settled(page);
    for (const id of ["load", "success", "delays"]) {
      const all = await labels(page, id);
      const axis = all.filter(({ y }) => y === Math.max(...all.map((label) => label.y)));
      const gaps = axis.slice(1).map(({ left }, before) => left - axis[before].right);
      assert.ok(gaps.length > 0 && Math.min(...gaps) >= 16, `${policy}, ${id}: ${gaps}`);
    }
  }
});

test("a naive peak does not flatten the other lines", async (t) => {
  const page = await openRecording(t, "attempts=100&fault=outage");
  assert.match(await page.locator("#scale").innerText(), /log scale/);
  const ticks = (await labels(page, "load")).filter(({ text }) => !text.endsWith("s"));
  const [bottom, top] = [ticks[0].y, ticks.at(-1).y];
  const lowest = Math.max(...(await bluePixels(page, "load")));
  assert.ok(bottom - lowest > (bottom - top) / 10, `${lowest} of ${top} to ${bottom}`);

  await follow(page, "fault=outage");
  await settled(page);
  assert.equal(await page.locator("#scale").innerText(), "requests a second");
});

test("the table and the charts show as many rows as the simulator gives", async (t) => {
  const page = await blank(t);
  const outcome = (title, load) => ({
    title,
    explanation: `About ${title}`,
    load: [load, load],
    success: [100, 100],
    requestsPerCall: 1,
    successPercent: 100,
    slowestMs: 1,
    cutAtSecond: null,
  });
  const titles = ["A", "B", "With a budget", "<b>D</b>", "E"];
  const outcomes = titles.map((title, index) => outcome(title, index + 1));
  const simulation = { description: "", seconds: 2, during: [0, 1], inert: {}, outcomes };
  const body = `onmessage = () => postMessage(${JSON.stringify({ simulation })});`;
  await page.route("**/worker.js", (route) =>
    route.fulfill({ body, contentType: "text/javascript" }),
  );
  await visit(page);
  assert.deepEqual(Object.keys(await figures(page)), titles);
  assert.match(await row(page, "E").innerText(), /About E/);
  assert.deepEqual(await marked(page), ["With a budget"]);
  assert.match(await page.locator("#load").getAttribute("aria-label"), /A: 1\. .* E: 5\.$/);
  const colours = await page.$$eval("tbody i", (swatches) =>
    swatches.map((swatch) => getComputedStyle(swatch).borderTopColor),
  );
  assert.equal(new Set(colours).size, titles.length);
});
