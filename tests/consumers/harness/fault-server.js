import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

const child = spawn(process.env.FAULT_SERVER, { stdio: ["pipe", "pipe", "inherit"] });
const [line] = await once(createInterface(child.stdout), "line");
// It exits by itself when this process does.
for (const handle of [child, child.stdin, child.stdout]) handle.unref();

export const server = JSON.parse(line);

/** The requests that the script `id` has received. */
export async function received(id) {
  const response = await fetch(`${server.url}/scripts/${id}`);
  const text = await response.text();
  return response.ok ? JSON.parse(text).requests : [];
}
