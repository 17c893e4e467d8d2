// Tells the core what a failed attempt shows. Each function leaves the core's verdict in its slot.

import { core, offer } from "../engine/core.js";
import { readDriver } from "./drivers.js";
import { Class, offerRequest, reportCode, reportStatus, Vendor } from "./facts.js";
import { bodyOf, readHttp } from "./http.js";
import { causes, LONGEST_CHAIN, type Thrown } from "./inspect.js";
import { classOf } from "./recognise.js";

/** A request that our own `fetch` sent. */
export interface Sent {
  method: unknown;
  headers: unknown;
  replayable: boolean;
  /** Whether a redirect was followed, or may have been. */
  redirected: boolean;
}

function begin(sent: Sent | undefined): void {
  if (sent) {
    offerRequest(sent.method, sent.headers);
    core.sent(sent.replayable, sent.redirected);
  } else {
    core.thrown();
  }
}

function readSystemCode({ code, cause }: Thrown, message: string): void {
  // axios and got copy the code of a cause that shows more, such as the system call.
  if (typeof code !== "string" || code === cause?.code) return;
  // Node's https module gives OpenSSL's reason only in words.
  const reason = code === "EPROTO" && /SSL routines:\w*:([^:]+)/.exec(message)?.[1];
  if (reason) reportCode(Vendor.Tls, reason.replaceAll(" ", "_"));
  else reportCode(Vendor.System, code);
}

function readLink(error: Thrown, isOutermost: boolean): void {
  const message = typeof error.message === "string" ? error.message : "";
  const known = isOutermost && error.name === "TryAgain" ? Class.Pending : classOf(error, message);
  core.link(known);
  const wait = error.retryAfterMs;
  if (typeof wait === "number" && wait >= 0) core.wait(wait);
  if (known === Class.Proxy) reportStatus(Number(/\d+/.exec(message)));
  readDriver(error, message, known);
  readSystemCode(error, message);
  readHttp(error);
}

let outermost: Thrown;

function giveBody(): unknown {
  let body: unknown;
  for (const link of causes(outermost)) body ??= bodyOf(link);
  return body;
}

/** `attempt` counts from 1, and `idempotent` is the user's word. It never throws. */
export function reportError(
  error: Thrown,
  attempt: number,
  idempotent: boolean,
  sent?: Sent,
): void {
  begin(sent);
  let link = error;
  for (let depth = 0; link && depth < LONGEST_CHAIN; depth++) {
    // What was read before a property threw still counts, and so does the cause.
    try {
      readLink(link, depth === 0);
    } catch {}
    try {
      // Sequelize and Prisma have names of their own for a cause.
      link = link.cause ?? link.original ?? link.meta?.driverAdapterError;
    } catch {
      break;
    }
  }
  outermost = error;
  offer(giveBody);
  core.verdict(attempt, idempotent);
  outermost = undefined;
}

const nothing = (): undefined => {};

export function reportResponse(
  response: { status: number; headers: unknown },
  attempt: number,
  idempotent: boolean,
  sent: Sent,
): void {
  begin(sent);
  reportStatus(response.status, response.headers);
  offer(nothing);
  core.verdict(attempt, idempotent);
}

/** For a failure that the package found itself: a time limit, or a result that is not ready. */
export function reportClass(known: Class, attempt: number, idempotent: boolean, sent?: Sent): void {
  begin(sent);
  core.link(known);
  offer(nothing);
  core.verdict(attempt, idempotent);
}
