// Usage: client.js CLIENT bare|relance JOB URL AMOUNT SPREAD_MS. `src/client.rs` explains the jobs.
import { open } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

const [, flavour, job, url, amount, spreadMs] = process.argv.slice(2);
const { fetch } = flavour === "bare" ? globalThis : await import("relance");
const CHUNK = 50_000;

async function call(_, index) {
  await sleep((index * spreadMs) / amount);
  const response = await fetch(url);
  await response.arrayBuffer();
  return response.ok;
}

async function* chunks() {
  for (let sent = 0; sent < amount; sent += CHUNK) yield new Uint8Array(CHUNK).fill(1);
}

async function saveBare(url, path) {
  const file = await open(path, "w");
  await file.writeFile((await fetch(url)).body);
  await file.sync();
  await file.close();
}

const jobs = {
  async calls() {
    return (await Promise.all(Array.from({ length: amount }, call))).filter(Boolean).length;
  },
  async upload() {
    const body = ReadableStream.from(chunks());
    // To follow a redirect, Node's own fetch keeps the whole upload, which would hide a copy of ours.
    return (await fetch(url, { method: "PUT", body, duplex: "half", redirect: "error" })).status;
  },
  async download() {
    let length = 0;
    for await (const chunk of (await fetch(url)).body) length += chunk.length;
    return length;
  },
  async save() {
    const save = flavour === "bare" ? saveBare : (await import("relance/download")).download;
    const began = performance.now();
    await save(url, process.env.SAVE_AS);
    return Math.round(performance.now() - began);
  },
};

console.log(String(await jobs[job]()));
