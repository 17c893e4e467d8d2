import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, resolve } from "node:path";
import { server } from "./fault-server.js";
import { trial } from "./trial.js";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".mjs": "text/javascript" };

// Loopback bypasses a proxy, so a dead one stops only the browser's calls to its maker.
const deadProxy = new URL(server.dead);

export function chromium(profile, url) {
  const flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"];
  flags.push("--disable-background-networking", "--disable-component-update", "--disable-sync");
  flags.push(`--user-data-dir=${profile}`, `--proxy-server=${deadProxy.host}`);
  if (process.getuid?.() === 0) flags.push("--no-sandbox");
  return [process.env.CHROMIUM, [...flags, url]];
}

export async function firefox(profile, url) {
  const [host, port] = [deadProxy.hostname, Number(deadProxy.port)];
  const proxy = { type: 1, http: host, http_port: port, ssl: host, ssl_port: port };
  const lines = Object.entries({ ...proxy, failover_direct: false, allow_bypass: false }).map(
    ([name, value]) => `user_pref("network.proxy.${name}", ${JSON.stringify(value)});`,
  );
  await writeFile(join(profile, "user.js"), lines.join("\n"));
  return [process.env.FIREFOX, ["--headless", "--no-remote", "--profile", profile, url]];
}

/** Opens `page`, which reports to the fault server by itself. */
export async function pageTrial(browser, page, differences) {
  let child;
  let exited;
  const open = async (plan) => {
    const profile = resolve(await mkdtemp("profile-"));
    const [program, args] = await browser(profile, `${page}?${new URLSearchParams(plan)}`);
    child = spawn(program, args, { stdio: "ignore" });
    await once(child, "spawn");
    exited = once(child, "exit");
  };
  try {
    await trial(open, { violated: false, ...differences });
  } finally {
    child?.kill();
    await exited;
  }
}

/** Serves `folder` until the test `t` ends, and returns its origin. */
export async function serve(t, folder, headers = {}) {
  const files = createServer(async (request, response) => {
    const path = join(folder, new URL(request.url, "http://localhost").pathname);
    const content = await readFile(path).catch(() => undefined);
    const type = TYPES[extname(path)] ?? "application/octet-stream";
    response.writeHead(content ? 200 : 404, { ...headers, "content-type": type }).end(content);
  });
  await once(files.listen(0, "127.0.0.1"), "listening");
  t.after(() => files.close());
  return `http://127.0.0.1:${files.address().port}`;
}
