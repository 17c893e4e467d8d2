// Keeps a request as it was at the call, so that every attempt carries the same content.

import { core } from "../engine/core.js";
import { offerRequest } from "../errors/facts.js";
import type { Thrown } from "../errors/index.js";
import { close } from "./body.js";
import type { Input, RetryInit } from "./types.js";
import { cloneRequest } from "./undici.js";

/** A class can keep these in getters that no loop finds. */
const ESSENTIAL_FIELDS = ["method", "headers", "body", "signal", "redirect", "credentials"];
const IDEMPOTENCY_KEY = "idempotency-key";

/** `instanceof` misses other realms, and the classes of other fetch implementations. */
function typeOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

export function isRequest(input: Input): input is Request {
  return typeof input === "object" && typeof (input as Request | null)?.clone === "function";
}

function copyInit(init: RetryInit): RetryInit {
  if (init.constructor === Object) return { ...init };
  // `fetch(url, request)` is common, and a Request has no fields of its own.
  const copy: Thrown = {};
  for (const name in init) copy[name] = (init as Thrown)[name];
  for (const name of ESSENTIAL_FIELDS) copy[name] = (init as Thrown)[name];
  return copy;
}

function copyHeaders(headers: Thrown): HeadersInit {
  if (!headers[Symbol.iterator]) return { ...headers };
  if (typeOf(headers) === "Headers") return new headers.constructor(headers);
  return Array.from(headers, (pair: Thrown) =>
    Array.isArray(pair) ? [...pair] : pair,
  ) as HeadersInit;
}

/** A body that later changes cannot reach, or undefined if it can be read only once. */
function copyBody(body: Thrown): BodyInit | undefined {
  if (ArrayBuffer.isView(body)) {
    return new Uint8Array(body.buffer, body.byteOffset, body.byteLength).slice();
  }
  switch (typeOf(body)) {
    case "Blob":
    case "File":
      return body;
    case "ArrayBuffer":
      return body.slice(0);
    case "URLSearchParams":
      return new body.constructor(body);
    case "FormData": {
      // The `form-data` package has the same name, and is a stream.
      if (!body[Symbol.iterator]) return undefined;
      const form = new body.constructor();
      for (const [name, value] of body) form.append(name, value);
      return form;
    }
    default:
      return undefined;
  }
}

/** The Fetch standard refuses `no-cors` to a stream body, and to no other. It uses `request` up. */
function hasStream(request: Request): boolean {
  let user = request;
  try {
    const type = request.constructor as typeof Request;
    user = new type(request, { method: "POST", mode: "no-cors", cache: "default" });
    return false;
  } catch {
    return true;
  } finally {
    // An unread branch of a stream would buffer all that the other branch reads.
    close(user.body);
  }
}

const findsStreams = new WeakMap<object, boolean>();

/** Bun and Deno skip that check, so there any body in a Request might be a stream. */
function isReplayable(request: Request): boolean {
  const type = request.constructor as typeof Request;
  if (!findsStreams.has(type)) {
    const init = { method: "POST", body: new ReadableStream(), duplex: "half" };
    findsStreams.set(type, hasStream(new type(request.url, init)));
  }
  return !!findsStreams.get(type) && !hasStream(request.clone());
}

export class Snapshot {
  init: RetryInit | undefined;
  replayable = true;
  private parsed: URL | undefined;
  /** What a retry is made from: the URL as it was, or an unread copy of the Request. */
  private readonly spare: string | Request;

  constructor(
    readonly input: Input,
    init: RetryInit | undefined,
  ) {
    if (init) {
      init = copyInit(init);
      if ("retry" in init) {
        const { retry: _, ...others } = init;
        init = others;
      }
      const { headers, body } = init;
      if (headers) init.headers = copyHeaders(headers);
      if (body != null && typeof body === "object") {
        const copy = copyBody(body);
        this.replayable = copy !== undefined;
        init.body = copy ?? body;
      }
    }
    this.spare = typeof input === "string" ? input : this.keep(input, init);
    this.init = init;
  }

  addKey(): void {
    const headers = new Headers(this.headers);
    headers.set(IDEMPOTENCY_KEY, freshKey());
    this.init = this.with({ headers });
    this.describe();
  }

  private keep(input: URL | Request, init: RetryInit | undefined): string | Request {
    if (!isRequest(input)) return String(input);
    // Where a Request has no `body` field, as in Firefox, it cannot hold a stream either.
    const usesBody = init?.body == null && input.body;
    if (input.bodyUsed || (usesBody && !isReplayable(input))) {
      this.replayable &&= init?.body != null;
      return input;
    }
    return init?.body == null ? cloneRequest(input) : input;
  }

  private get request(): Request | undefined {
    return typeof this.spare === "string" ? undefined : this.spare;
  }

  get method(): string {
    return this.init?.method ?? this.request?.method ?? "GET";
  }

  get headers(): HeadersInit | undefined {
    return this.init?.headers ?? this.request?.headers;
  }

  get followsRedirects(): boolean {
    return (this.init?.redirect ?? this.request?.redirect ?? "follow") === "follow";
  }

  get signal(): AbortSignal | null | undefined {
    const signal = this.init?.signal;
    return signal === undefined && isRequest(this.input) ? this.input.signal : signal;
  }

  /** Undefined if `fetch` would not take it either. */
  get url(): URL | undefined {
    try {
      this.parsed ??= new URL(
        this.request?.url ?? (this.spare as string),
        globalThis.location?.href,
      );
      return this.parsed;
    } catch {
      return undefined;
    }
  }

  /** Makes it the core's request in hand, and tells whether it has an idempotency key. */
  describe(): boolean {
    offerRequest(this.method, this.headers);
    return !!core.describe(this.replayable);
  }

  /** The first argument of a retry. */
  again(): Input {
    const { spare, input } = this;
    if (typeof spare === "string") return typeOf(input) === "URL" ? new URL(spare) : spare;
    return spare === input ? spare : cloneRequest(spare);
  }

  /** The second argument, with `changes`. */
  with(changes: RequestInit): RequestInit {
    const { request, init } = this;
    // Any second argument resets a Request's referrer, so a first one has to restate it.
    const kept = request &&
      !init && { referrer: request.referrer, referrerPolicy: request.referrerPolicy };
    return { ...kept, ...init, ...changes };
  }
}

/** `randomUUID` is missing from pages that are not served over HTTPS. */
function freshKey(): string {
  const words = crypto.getRandomValues(new Uint32Array(4));
  return Array.from(words, (word) => word.toString(16).padStart(8, "0")).join("");
}
