// Usage: download-scenarios.js ENTRY SERVER_URL. Prints what went wrong, as JSON. Runs on Node, Bun and Deno.

import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { download } from "relance/download";

const [entry, server] = process.argv.slice(2);
const { Budget, createFetch } = await import(entry);

async function control(path, body) {
  const response = await fetch(server + path, body === undefined ? {} : { method: "POST", body });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const ways = {
  async file(fetch, { url, headers }, got) {
    const folder = await mkdtemp(join(tmpdir(), "download-"));
    try {
      await download(url, join(folder, "file"), { fetch, headers });
    } finally {
      for (const name of await readdir(folder)) got.push(await readFile(join(folder, name)));
      await rm(folder, { recursive: true });
    }
  },
  async stream(fetch, { url, headers }, got) {
    for await (const chunk of (await fetch(url, { headers })).body) got.push(chunk);
  },
};

async function play(way, name) {
  const made = await control("/downloads", JSON.stringify(name));
  const client = createFetch({ ...made.policy, budget: new Budget(), resume: true });
  const got = [];
  const error = await ways[way](client, made, got).catch((error) => error);
  const failure = error ? `/${error.problem ?? "other"}` : "";
  const problems = await control(`/downloads/${made.id}/${way}${failure}`, new Blob(got));
  return problems.map((problem) => `${way} ${name}: ${problem} (${error})`);
}

const result = { played: 0, problems: [] };
for (const way of Object.keys(ways)) {
  const names = await control(`/downloads/${way}/decoded`);
  const work = async () => {
    for (let name = names.pop(); name; name = names.pop()) {
      result.problems.push(...(await play(way, name)));
      result.played++;
    }
  };
  await Promise.all([work(), work(), work(), work()]);
}
console.log(JSON.stringify(result));
