import assert from "node:assert/strict";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { serve } from "../site.js";

const site = await serve();
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => Promise.all([browser.close(), site.stop()]));

/** A tab for the test `t`, which fails if the page throws an error or logs one not `expected`. */
export async function blank(t, { expected, ...options } = {}) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(120_000);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(
      errors.filter((error) => !expected?.test(error)),
      [],
    );
  });
  return page;
}

export async function visit(page, hash = "") {
  await page.goto(`${site.url}#${hash}`);
  await page.locator("#simulation[aria-busy]").waitFor();
}

export async function open(t, hash, options) {
  const page = await blank(t, options);
  await visit(page, hash);
  return page;
}

/** Changes the address of an open page, as pasting a link does. */
export function follow(page, hash) {
  const change = (hash) =>
    new Promise((resolve) => {
      addEventListener("hashchange", () => resolve(), { once: true });
      location.hash = hash;
    });
  return page.evaluate(change, hash);
}

/** Waits until the simulation has ended, for an address that contains `part`. */
export async function settled(page, part = "") {
  await page.waitForURL((url) => url.hash.includes(part));
  await page.locator("#simulation[aria-busy=false]").waitFor();
}

/** The table, by each row's title. */
export async function figures(page, part) {
  await settled(page, part);
  const rows = await page.$$eval("tbody", (bodies) =>
    bodies.map((body) => [...body.querySelectorAll("b, td")].map((cell) => cell.textContent)),
  );
  const entry = ([title, requests, success, slowest]) => [
    title,
    { requests: Number.parseFloat(requests), success: Number.parseFloat(success), slowest },
  ];
  return Object.fromEntries(rows.map(entry));
}

export const problem = (page) => page.getByRole("alert").textContent();

export async function snippet(page, language) {
  await page.getByRole("radio", { name: language, exact: true }).check();
  return page.locator("#snippet").textContent();
}
