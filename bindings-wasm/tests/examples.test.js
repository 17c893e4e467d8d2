import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { transformSync } from "esbuild";
import { startFaultServer } from "./fault-server.js";
import { node, root } from "./helpers.js";

const OUTPUTS = {
  "demo.js": /Node: 200 after 4 attempts$/,
  "emails.js": /^sent 30 of 30$/,
  "payment.js": /^charged 1 time; the receipt is a replay: true$/,
  "policy-file.js": /^delays with seed 1: \[[^\]]+\]\n200$/,
  "polling.js": /^done after 3 polls$/,
  "stand-in.js": /^$/,
};

const server = await startFaultServer();

describe("examples", { concurrency: 3 }, () => {
  for (const file of readdirSync(join(root, "examples/javascript"))) {
    test(file, async () =>
      assert.match(await node([`examples/javascript/${file}`]), OUTPUTS[file]),
    );
  }
});

function snippets() {
  const docs = readdirSync(join(root, "docs"), { recursive: true }).map((file) => `docs/${file}`);
  // These pages need real servers, so the tests of the drivers and of the fleet run them.
  const pages = [...readdirSync(root), ...docs].filter(
    (file) => file.endsWith(".md") && !["docs/recipes.md", "docs/fleet.md"].includes(file),
  );
  return pages.flatMap((page) => {
    const text = readFileSync(join(root, page), "utf8");
    const blocks = text.matchAll(/^ *```(?:js|ts|javascript|typescript)\r?\n(.*?)^ *```/gms);
    return [...blocks].map(([, source], index) => [`${page}, block ${index + 1}`, source]);
  });
}

describe("the manual's snippets", { concurrency: 3 }, () => {
  // Under the root package.json, `relance` is the package itself.
  const folder = join(root, "target", "js-snippets");
  mkdirSync(folder, { recursive: true });
  assert.ok(snippets().length > 0);
  snippets().forEach(([name, source], index) => {
    test(name, async () => {
      const flaky = `${server.url}/s/snippet${index}/cycle,503,200`;
      const { code } = transformSync(source.replaceAll("https://api.example.com", flaky), {
        loader: "ts",
      });
      writeFileSync(join(folder, `${index}.js`), code);
      await node([join(folder, `${index}.js`)]);
    });
  });
});
