// Where the drivers of databases, of Redis and of gRPC keep their codes.

import { core } from "../engine/core.js";
import { Class, Operation, offerWord, reportCode, reportOperation, Vendor } from "./facts.js";
import { nameOf, type Thrown } from "./inspect.js";
import { PG_LOST } from "./recognise.js";

/** pg passes a socket's error on as it is, but for the stack. */
const PG_FRAME = /[\\/]pg(-pool[\\/]index|[\\/]lib[\\/]client)\.js/;

/** The error does not show which statement the connection failed under, so it may be any. */
function reportHiddenStatement(): void {
  reportOperation(Operation.Write, "");
}

/** Prisma gives every database's own code as text. */
function reportOriginalCode(code: string | undefined): void {
  reportCode(Vendor.Sql, code);
  reportCode(Vendor.Sqlite, code);
  if (code?.length === 4) reportCode(Vendor.MySql, Number(code));
}

function readPrisma({ code, errorCode, meta }: Thrown): void {
  reportOriginalCode(meta?.code);
  reportCode(Vendor.Prisma, code ?? errorCode);
  reportHiddenStatement();
}

function readGrpc({ code, details, metadata }: Thrown): void {
  reportCode(Vendor.Grpc, details);
  reportCode(Vendor.Grpc, code);
  offerWord(metadata.get("grpc-retry-pushback-ms")[0]);
  core.pushback();
}

export function readDriver(error: Thrown, message: string, known: Class): void {
  const name = nameOf(error);
  if (error.severity && "routine" in error) {
    reportCode(Vendor.Sql, error.code);
  } else if (error.sqlMessage) {
    reportCode(Vendor.MySql, error.errno);
    reportOperation(Operation.Statement, error.sql);
  } else if (error.code === "ERR_SQLITE_ERROR") {
    reportCode(Vendor.Sqlite, error.errcode);
  } else if (name === "DriverAdapterError") {
    if (known) reportHiddenStatement();
    else reportOriginalCode(error.cause.originalCode);
  } else if (error.clientVersion && /^Prisma/.test(error.name)) {
    // Otherwise its code is a catch-all, such as "raw query failed".
    if (!known && !error.meta?.driverAdapterError) readPrisma(error);
  } else if (error.metadata?.getMap) {
    readGrpc(error);
  } else if (name === "ReplyError" || name === "SimpleError" || name === "BlobError") {
    // ioredis, then node-redis.
    reportCode(Vendor.Redis, message);
  } else if (
    // mysql2 marks whatever ends a connection as fatal.
    error.fatal === true ||
    (known === Class.Interrupted && PG_LOST.test(message)) ||
    (error.syscall && PG_FRAME.test(error.stack))
  ) {
    reportHiddenStatement();
  }
}
