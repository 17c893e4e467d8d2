import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

const CARGO = ["cargo", "run", "--quiet", "--package", "fault-server"];

/** Starts the fault server, which ends with this process. */
export async function startFaultServer() {
  const built = process.env.FAULT_SERVER;
  const [command, ...parameters] = built ? [built] : CARGO;
  const child = spawn(command, parameters, { stdio: ["pipe", "pipe", "inherit"] });
  const [line] = await once(createInterface({ input: child.stdout }), "line");
  for (const handle of [child, child.stdin, child.stdout]) handle.unref?.();
  const addresses = JSON.parse(line);
  const nativeFetch = globalThis.fetch;

  async function control(path, body) {
    const init = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
    const response = await nativeFetch(addresses.url + path, init);
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  /** A new origin. A number among the steps is a status, and a word is a fault. */
  async function script(steps, options) {
    const expand = (step) =>
      ({ number: { status: step }, string: { fault: step } })[typeof step] ?? step;
    const { id, url } = await control("/scripts", { steps: steps?.map(expand), ...options });
    const record = () => control(`/scripts/${id}`);
    return { url, record, arrivals: async () => (await record()).requests.length };
  }

  return { ...addresses, control, script };
}
