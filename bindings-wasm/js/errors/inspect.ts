// Looks into values that somebody else threw.

// biome-ignore lint/suspicious/noExplicitAny: anything can be thrown, and each library has its own shape
export type Thrown = any;

/** A chain of causes can be a loop. This is the core's `LONGEST_CHAIN`. */
export const LONGEST_CHAIN = 32;

/** Looking into a thrown value can throw, and must never replace the user's own error. */
export function safely<T>(inspect: () => T): T | undefined {
  try {
    return inspect();
  } catch {
    return undefined;
  }
}

export function causes(error: Thrown): Thrown[] {
  const chain: Thrown[] = [];
  for (let link = error; link && chain.length < LONGEST_CHAIN; link = link.cause) chain.push(link);
  return chain;
}

/** Some libraries leave `name` as it is in `Error`, and name only the class. */
export function nameOf(error: Thrown): unknown {
  const { name } = error;
  return name === "Error" ? error.constructor?.name : name;
}

/** Reads `Headers`, a list of pairs or a plain object. `name` is in lower case. */
export function header(headers: Thrown, name: string): unknown {
  if (typeof headers?.get === "function") return headers.get(name);
  const pairs: [string, unknown][] = Array.isArray(headers)
    ? headers
    : Object.entries(headers ?? {});
  return pairs.find(([key]) => key.toLowerCase() === name)?.[1];
}

/** Whether somebody aborted the work. An abort by `AbortSignal.timeout` is a timeout instead. */
export function isCancellation(error: Thrown): boolean {
  try {
    const name = nameOf(error);
    const isAbort =
      // ioredis gives this name to a command whose connection closed.
      (name === "AbortError" && !error.command) ||
      name === "AbortReadError" ||
      name === "APIUserAbortError" ||
      error.code === "ERR_CANCELED";
    return isAbort && (error.cause ?? error.config?.signal?.reason)?.name !== "TimeoutError";
  } catch {
    return false;
  }
}
