// Bundles the page into target/playground, a folder that any static host can serve.
import { fileURLToPath } from "node:url";
import { context } from "esbuild";

/** Serves the page on a free loopback port, and rebuilds it when a source file changes. */
export async function serve() {
  const outdir = fileURLToPath(new URL("../../target/playground", import.meta.url));
  const site = await context({
    absWorkingDir: fileURLToPath(new URL(".", import.meta.url)),
    entryPoints: [
      "page/index.html",
      "page/style.css",
      "page/main.ts",
      "page/worker.ts",
      "generated/relance_playground_bg.wasm",
    ],
    entryNames: "[name]",
    loader: { ".html": "copy", ".wasm": "copy" },
    bundle: true,
    format: "esm",
    minify: true,
    outdir,
  });
  await site.rebuild();
  const { port } = await site.serve({ host: "127.0.0.1", port: 0, servedir: outdir });
  return { url: `http://127.0.0.1:${port}/`, stop: () => site.dispose() };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log(`The playground is at ${(await serve()).url} (Ctrl-C stops it)`);
}
