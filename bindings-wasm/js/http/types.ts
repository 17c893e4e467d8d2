import type { Policy } from "../call/policy.js";
import type { Options } from "../call/types.js";

export type Input = string | URL | Request;

/** The options of a client, or of one request. */
export interface HttpOptions extends Omit<Options<Response, Response>, "retryOn"> {
  /** Gets a failed response or an error. It can only narrow what the HTTP rules repeat. */
  retryOn?: Options["retryOn"];
  /** Replaces the list of statuses that are retried. */
  statuses?: readonly number[] | undefined;
  /** Adds a fresh `Idempotency-Key` to each call that has none, the same on every attempt. */
  idempotencyKey?: boolean | undefined;
  /** The body of a GET goes on where it broke, if the server shows that it is the same file. */
  resume?: boolean | undefined;
  /** Names the budget's level for a request, in place of its origin. */
  budgetKey?: string | ((url: URL) => string) | undefined;
}

export interface FetchOptions extends HttpOptions {
  /** A policy to start from. Its `stats` count this client's calls. */
  policy?: Policy<Response, Response> | undefined;
  /** What sends each attempt. Default: whatever the global `fetch` is at the time. */
  fetch?: ((input: never, init: never) => Promise<Response>) | undefined;
}

export interface RetryInit extends RequestInit {
  /** Changes the client's options for this request. `false` sends it once. */
  retry?: HttpOptions | Policy<Response, Response> | false | undefined;
}

export type Fetch = (input: Input, init?: RetryInit) => Promise<Response>;
