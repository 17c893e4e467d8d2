// The transaction and the gRPC call are run with their drivers' tests.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { retryInfo } from "../relance.js";
import { clockFor, rejection, startFaultServer } from "./helpers.js";

const server = await startFaultServer();
Object.assign(process.env, { OPENAI_API_KEY: "test", ANTHROPIC_API_KEY: "test" });
const { anthropic, openai } = await import("./recipes/models.js");

const question = { model: "a-model", max_tokens: 10, messages: [{ role: "user", content: "Hi" }] };
const json = (status, body) => ({
  status,
  headers: { "content-type": "application/json" },
  body: JSON.stringify(body),
});

test("the manual shows the recipes that are tested", () => {
  const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
  const manual = read("../../../docs/recipes.md");
  for (const [language, folder] of [
    ["js", "recipes/"],
    ["rust", "../rust/tests/drivers/recipes/"],
  ]) {
    const shown = manual
      .split(`\`\`\`${language}\n`)
      .slice(1)
      .map((rest) => rest.split("```")[0]);
    const files = readdirSync(new URL(folder, import.meta.url));
    const tested = files.map((file) => read(folder + file).replace("../../relance.js", "relance"));
    assert.deepEqual(shown.sort(), tested.sort());
  }
});

for (const [name, ask] of Object.entries({
  openai: (baseURL) => openai.withOptions({ baseURL }).chat.completions.create(question),
  anthropic: (baseURL) => anthropic.withOptions({ baseURL }).messages.create(question),
})) {
  describe(`the recipe for ${name}`, () => {
    test("rides out a bare 429, an overloaded server and a reset", async (t) => {
      clockFor(t);
      const { url, arrivals } = await server.script([429, 529, "reset", json(200, { id: "done" })]);
      assert.deepEqual([(await ask(url)).id, await arrivals()], ["done", 4]);
    });

    test("gives the SDK's own error, after one request if the quota is spent", async (t) => {
      clockFor(t);
      for (const [step, expected] of [
        [json(429, { error: { code: "insufficient_quota" } }), ["permanent", 1]],
        [json(500, {}), ["attempts", 4]],
      ]) {
        const { url, arrivals } = await server.script([step]);
        const error = await rejection(ask(url));
        assert.equal(error.status, step.status);
        assert.deepEqual([retryInfo(error).reason, await arrivals()], expected);
      }
    });
  });
}
