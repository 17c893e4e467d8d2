// The words in which the core takes facts. `src/errors.rs` is the other side.

import { core, offer } from "../engine/core.js";
import { header } from "./inspect.js";

/** What an error's class says by itself, as in the core's `Class::ALL`. */
export enum Class {
  Unknown,
  Network,
  Connecting,
  Proxy,
  NotSent,
  Interrupted,
  TimedOut,
  InDoubt,
  Throttled,
  RolledBack,
  Permanent,
  Bug,
  ControlFlow,
  Reply,
  Pending,
}

/** Whose code an error carries, as in the core's `Vendor::ALL`. */
export enum Vendor {
  System,
  Tls,
  Sql,
  MySql,
  Sqlite,
  Mongo,
  Redis,
  Grpc,
  Aws,
  Prisma,
  Api,
}

/** As in the core's `Operation::ALL`. */
export enum Operation {
  Statement,
  Autocommit,
  Aws,
  Redis,
  AwsConditional,
  Write,
}

let word: unknown;
const giveWord = (): unknown => word;

export function offerWord(text: unknown): void {
  word = text;
  offer(giveWord);
}

export function reportCode(vendor: Vendor, code: unknown): void {
  if (typeof code === "number") core.number(vendor, code);
  if (typeof code !== "string") return;
  offerWord(code);
  core.code(vendor);
}

export function reportOperation(operation: Operation, text: unknown): void {
  offerWord(text);
  core.operation(operation);
}

export function offerRequest(method: unknown, headers: unknown): void {
  offer((name) => (name === ":method" ? method : header(headers, name)));
}

export function reportStatus(status: number, headers?: unknown): void {
  offer((name) => header(headers, name));
  core.response(status, !!headers, Date.now());
}
