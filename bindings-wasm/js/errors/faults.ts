// Recognises the errors of runtimes and HTTP libraries, without importing any, and hands the facts
// to the core, which alone knows what to do about them.

import { core, numeric, offer } from "../engine/core.js";

/** As numbered in `src/failure.rs`. */
export enum Fault {
  Unknown,
  NotSent,
  Interrupted,
  Permanent,
  Pending,
}

/** As numbered in `src/failure.rs`. */
export enum Rule {
  Default,
  Transient,
  Yes,
  No,
}

// biome-ignore lint/suspicious/noExplicitAny: anything can be thrown, and each library has its own shape
export type Thrown = any;

/** A chain of causes can be a loop. */
const LONGEST_CHAIN = 8;

// Node and undici, then axios, Bun and sqlite.
const NOT_SENT_CODE =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|ConnectionRefused|FailedToOpenSocket)$/;
const INTERRUPTED_CODE =
  /^(ECONN|EPIPE|ETIMEDOUT|E(HOST|NET)|HPE_|ERR_HTTP2_(GOAWAY|STREAM|SESSION)|ERR_STREAM_PREM|UND_ERR_(SOCKET|RES_|\w+TIMEOUT)|ERR_NETWORK|ConnectionClosed|SQLITE_(BUSY|LOCKED))/;
const PERMANENT_CODE =
  /CERT|^UNABLE_TO_|^ERR_(SSL|TLS|INVALID|FR_|BAD_OPTION)|^UND_ERR_(INVALID|REQ_|NOT_)|Redirect|^SQLITE_/;
// The messages of fetch in Node, Chrome, Firefox, Safari, React Native and Deno.
const NETWORK_MESSAGE =
  /^(fetch failed$|terminated$|Failed to fetch|network ?error|Load failed|The (network|Internet) conn|Network request|error (sending request|reading a body))/i;
// What Node's fetch gives as a cause, with no code, when it refuses by itself.
const REFUSAL_MESSAGE = /^(redirect count|unexpected redirect|unknown scheme|bad port|URL scheme)/;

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

function recognise(error: Thrown): Fault {
  const code = typeof error.code === "string" ? error.code : "";
  const { name, message } = error;
  if (NOT_SENT_CODE.test(code)) return Fault.NotSent;
  if (INTERRUPTED_CODE.test(code)) {
    return error.syscall === "connect" ? Fault.NotSent : Fault.Interrupted;
  }
  // node:sqlite has one code for every error, and tells a busy database by number.
  if (code === "ERR_SQLITE_ERROR") {
    return [5, 6].includes(error.errcode & 255) ? Fault.Interrupted : Fault.Permanent;
  }
  if (PERMANENT_CODE.test(code) || REFUSAL_MESSAGE.test(message)) return Fault.Permanent;
  if (name === "TypeError" && NETWORK_MESSAGE.test(message)) {
    // Deno has only words for it.
    if (/\(Connect\): invalid peer cert/.test(message)) return Fault.Permanent;
    return /\(Connect\): (tcp|dns)/.test(message) ? Fault.NotSent : Fault.Interrupted;
  }
  const isTransient =
    name === "TimeoutError" ||
    name === "NetworkError" ||
    /^APIConnection/.test(error.constructor?.name) ||
    /^(Network connection lost|Request timed out)/.test(message);
  return isTransient ? Fault.Interrupted : Fault.Unknown;
}

export function faultOf(error: Thrown): Fault {
  // The innermost cause knows best: "fetch failed" may wrap a reset or a bad certificate.
  for (const link of causes(error).reverse()) {
    const fault = recognise(link);
    if (fault) return fault;
  }
  const isBug = ["TypeError", "ReferenceError", "RangeError"].includes(error?.name);
  return isBug ? Fault.Permanent : Fault.Unknown;
}

/** Whether somebody aborted the work. An abort by `AbortSignal.timeout` is a timeout instead. */
export function isCancellation(error: Thrown): boolean {
  const isAbort =
    error?.name === "AbortError" ||
    error?.code === "ERR_CANCELED" ||
    error?.constructor?.name === "APIUserAbortError";
  return isAbort && (error.cause ?? error.config?.signal?.reason)?.name !== "TimeoutError";
}

/** Reads `Headers`, a list of pairs or a plain object. `name` is in lower case. */
export function header(headers: Thrown, name: string): unknown {
  if (typeof headers?.get === "function") return headers.get(name);
  const pairs: [string, unknown][] = Array.isArray(headers)
    ? headers
    : Object.entries(headers ?? {});
  return pairs.find(([key]) => key.toLowerCase() === name)?.[1];
}

export function reportRequest(
  method: unknown,
  headers: unknown,
  idempotent: boolean | undefined,
  replayable: boolean,
  redirected: boolean,
): void {
  offer((name) => (name === ":method" ? method : header(headers, name)));
  core.request(!!idempotent, replayable, redirected);
}

export function reportResponse(status: number, headers: unknown): void {
  offer((name) => header(headers, name));
  core.answered(status, Date.now());
}

export function reportPending(hint?: unknown): void {
  core.request(true, true, false);
  core.failed(Fault.Pending, numeric(hint));
}

function statusOf(error: Thrown): number | undefined {
  const holders = [error.response, error, error.$response];
  const statuses = holders.map((holder) => holder?.status ?? holder?.statusCode);
  return statuses.find((status) => Number.isInteger(status) && status >= 400 && status < 600);
}

/** Whether a redirect was followed, or may have been. */
function wasRedirected(error: Thrown, request: Thrown): boolean {
  // axios on Node's http module keeps a count.
  const hops = error.request?._redirectable?._redirectCount;
  const follows = request.maxRedirects !== 0 && request.redirect !== "manual";
  return error.response?.redirected ?? (hops === undefined ? follows : hops > 0);
}

/** Makes what a function threw the core's failure in hand. */
export function reportError(error: Thrown, idempotent: boolean | undefined): void {
  reportRequest(undefined, undefined, true, true, false);
  core.failed(Fault.Unknown, Number.NaN);
  safely(() => {
    if (error.name === "TryAgain") return reportPending(error.retryAfterMs);
    const chain = causes(error);
    // In axios `config` is the request as it was made, and `request` only its last hop.
    const asked = chain.find((link) => (link.config ?? link.request)?.method);
    if (asked) {
      const request = asked.config ?? asked.request;
      reportRequest(
        request.method,
        request.headers,
        idempotent,
        true,
        wasRedirected(asked, request),
      );
    }
    const answered = chain.find(statusOf);
    if (!answered) return core.failed(faultOf(error), numeric(error.retryAfterMs));
    const headers = (answered.response ?? answered.$response)?.headers ?? answered.headers;
    reportResponse(statusOf(answered) as number, headers);
  });
}
