// The policy's boxes: what they accept, and what the page says about them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { figures, follow, open, problem, settled, snippet } from "./browser.js";

const names = (page, selector) => page.$$eval(selector, (boxes) => boxes.map(({ name }) => name));
const invalid = (page) => names(page, "[aria-invalid=true]");
const set = (page, name, text) =>
  follow(page, `${new URLSearchParams({ [name]: text, fault: "blip" })}`);

test("a duration typed with its unit reaches the code, and stays as it was typed", async (t) => {
  const page = await open(t, "fault=blip");
  await page.getByLabel("First delay").fill("200ms");
  await settled(page, "delayMs=200ms");
  assert.match(await snippet(page, "Python"), /delay=0\.2,/);
  assert.equal(await page.getByLabel("First delay").inputValue(), "200ms");
});

test("text that can mean only one thing is accepted", async (t) => {
  const page = await open(t, "fault=blip");
  for (const [name, text, value] of [
    ["delayMs", "200 MS", 200],
    ["delayMs", "1,000", 1_000],
    ["delayMs", "1 000", 1_000],
    ["delayMs", "1_000 ms", 1_000],
    ["delayMs", "1.1s", 1_100],
    ["delayMs", "1e3", 1_000],
    ["delayMs", "2 Seconds", 2_000],
    ["deadlineMs", "2 min", 120_000],
    ["maxDelayMs", "24 h", 86_400_000],
    ["attempts", "1,000", 1_000],
    ["delayMs", "none", 0],
    ["minDelayMs", "none", 0],
    ["deadlineMs", "None", undefined],
    ["attemptTimeoutMs", "none", undefined],
    ["seed", "none", undefined],
  ]) {
    await set(page, name, text);
    assert.deepEqual(await invalid(page), [], text);
    assert.equal(JSON.parse(await snippet(page, "JSON"))[name], value, text);
  }
});

test("other text is told its real fix, under its box's label", async (t) => {
  const page = await open(t, "fault=blip");
  const units =
    /^First delay must be a duration, got ".+"; use a number and one of ms, s, min or h/;
  for (const [name, text, message] of [
    ["delayMs", "soon", units],
    ["delayMs", "2m", units],
    ["delayMs", "ms", units],
    ["delayMs", "1,0000", units],
    ["delayMs", "1,5 s", /^First delay .* got "1,5 s"; write decimals with a point/],
    ["delayMs", "0,500 s", /write decimals with a point/],
    ["multiplier", "1,5", /^Multiplier .* write decimals with a point/],
    ["maxDelayMs", "none", /^Longest delay .* always has a limit, so give a long one/],
    ["maxRetryAfterMs", "none", /^Longest hint .* always has a limit/],
    ["delayMs", "-2 s", /^First delay must be .*0 or more, got -2000;/],
    ["delayMs", "a maxDelayMs b", /got "a maxDelayMs b";/],
  ]) {
    await set(page, name, text);
    assert.match(await problem(page), message);
    assert.deepEqual(await invalid(page), [name]);
  }
});

test("a bad value gets the core's message, until it is fixed", async (t) => {
  const page = await open(t, "fault=blip");
  const attempts = page.getByLabel("Attempts");
  await attempts.fill("0");
  assert.equal(
    await problem(page),
    "Attempts must be at least 1, got 0; it counts the first call, so use 1 for no retries",
  );
  assert.deepEqual(await invalid(page), ["attempts"]);
  assert.ok(await page.getByRole("button", { name: "Copy" }).isDisabled());

  await attempts.fill("1");
  const rows = Object.values(await figures(page, "attempts=1"));
  assert.deepEqual(new Set(rows.map((row) => row.requests)), new Set([1]));
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("two settings that conflict are named by their labels, and both are marked", async (t) => {
  const page = await open(t, "minDelayMs=5000&maxDelayMs=1000");
  assert.match(await problem(page), /^Shortest delay must not exceed Longest delay, got 5000;/);
  assert.deepEqual(await invalid(page), ["maxDelayMs", "minDelayMs"]);
  assert.deepEqual(await names(page, "[aria-describedby=problem]"), await invalid(page));

  await follow(page, "timeoutMultiplier=2");
  assert.match(await problem(page), /^Timeout multiplier has no effect without Attempt timeout,/);
  assert.deepEqual(await invalid(page), ["attemptTimeoutMs", "timeoutMultiplier"]);
});

test("an address that makes no policy is refused, as text", async (t) => {
  const page = await open(t, "fault=blip");
  for (const [hash, message] of [
    ["seed=%FF", /^Seed must be a whole number/],
    ["atempts=3", /atempts.*attempts/],
    ["__proto__=1", /__proto__/],
    ["jitter=<b id=markup>x</b>", /^Jitter must be .* got "<b id=markup>x<\/b>"/],
    ["delayMs=<b id=markup>", /^First delay must be .* got "<b id=markup>"/],
    ["<b id%3Dmarkup>=1", /<b id=markup>/],
    ["fault=<b id=markup>", /^fault must be a known name, got "<b id=markup>"; use one of blip,/],
  ]) {
    await follow(page, hash);
    assert.match(await problem(page), message);
    assert.equal(await page.locator("#markup").count(), 0);
  }
});

test("a setting that has no effect is marked, with the reason", async (t) => {
  const page = await open(t, "fault=blip");
  for (const [hash, name, note] of [
    [
      "backoff=linear&multiplier=3",
      "multiplier",
      /^Multiplier has no effect .* only an exponential/,
    ],
    ["backoff=linear&jitter=decorrelated", "backoff", /decorrelated jitter replaces the backoff/],
    ["attempts=1&delayMs=100", "delayMs", /^First delay .* nothing is retried/],
    ["jitter=none&seed=7", "seed", /no delay is random/],
    ["maxDelayMs=9000", "maxDelayMs", /no simulated delay grows that long/],
    ["maxRetryAfterMs=500", "maxRetryAfterMs", /sends no hint/],
    ["deadlineMs=1h", "deadlineMs", /no simulated call takes that long/],
    ["attemptTimeoutMs=5000", "attemptTimeoutMs", /no simulated attempt takes that long/],
    ["attempts=2&multiplier=3", "multiplier", /the charts are the same without it/],
  ]) {
    await follow(page, `${hash}&fault=blip`);
    await settled(page);
    assert.deepEqual(await names(page, ".inert[aria-describedby=inert]"), [name], hash);
    assert.match(await page.locator("#inert").innerText(), note);
  }
});

test("a setting that has an effect, or spells out its default, is not marked", async (t) => {
  const page = await open(t, "maxRetryAfterMs=500&fault=blip");
  await page.locator(".inert").waitFor();
  for (const hash of [
    "maxRetryAfterMs=500&fault=rate-limit",
    "multiplier=3&maxDelayMs=2000&seed=7&fault=blip",
    "deadlineMs=900&fault=blip",
    "attemptTimeoutMs=10&timeoutMultiplier=2&fault=blip",
    "attempts=4&multiplier=2&fault=blip",
  ]) {
    await follow(page, hash);
    await settled(page);
    assert.equal(await page.locator(".inert, #inert li").count(), 0, hash);
  }
});
