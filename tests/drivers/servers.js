import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

/**
 * Starts a "postgres" or a "valkey" for the caller alone; `xtask/src/services.rs` has the commands
 * that `tell` takes. It ends at `close`, or with this process.
 */
export async function startServer(kind) {
  const child = spawn(process.env.XTASK, ["serve", kind], { stdio: ["pipe", "pipe", "inherit"] });
  const ended = once(child, "exit");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();

  async function answer() {
    const { value, done } = await lines.next();
    if (done) throw new Error(`${kind} has ended`);
    return value;
  }

  return {
    ...JSON.parse(await answer()),
    tell(command) {
      child.stdin.write(`${command}\n`);
      return answer();
    },
    close() {
      child.stdin.end();
      return ended;
    },
  };
}
