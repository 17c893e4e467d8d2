import { test } from "node:test";
import { chromium, firefox, pageTrial, serve } from "./harness/browser.js";

const strict = { "content-security-policy": "script-src 'self'" };

for (const browser of [chromium, firefox]) {
  test(`a plain module script retries in ${browser.name}`, async (t) =>
    pageTrial(browser, `${await serve(t, ".")}/app/plain.html`));

  test(`a page that forbids wasm falls back by itself in ${browser.name}`, async (t) => {
    const page = `${await serve(t, ".", strict)}/app/plain.html`;
    await pageTrial(browser, page, { engine: "javascript", violated: true });
  });
}

test("the no-wasm entry spares a strict page the violation report", async (t) => {
  const page = `${await serve(t, ".", strict)}/app/no-wasm.html`;
  await pageTrial(chromium, page, { engine: "javascript" });
});
