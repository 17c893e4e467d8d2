import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** Runs a program to its end, and fails with all that it printed. */
export async function run(program, args, { env, ...others } = {}) {
  const options = {
    timeout: 120_000,
    ...others,
    env: { ...process.env, ...env },
    maxBuffer: Infinity,
  };
  try {
    return await promisify(execFile)(program, args, options);
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}
