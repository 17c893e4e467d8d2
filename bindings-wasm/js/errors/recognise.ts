// What runtimes and libraries call their errors. Codes are not here: the core knows those.

import { Class } from "./facts.js";
import { nameOf, type Thrown } from "./inspect.js";

const NAMES = new Map<unknown, Class>([
  ["TimeoutError", Class.TimedOut],
  ["NetworkError", Class.Network],
  ["ReferenceError", Class.Bug],
  ["RangeError", Class.Bug],
  // Our own guards.
  ["CircuitOpen", Class.NotSent],
  ["BulkheadFull", Class.NotSent],
  ["RateLimited", Class.NotSent],
  // The SDKs of OpenAI and Anthropic.
  ["APIConnectionError", Class.Network],
  ["APIConnectionTimeoutError", Class.TimedOut],
  // node-redis, then ioredis.
  ["WatchError", Class.RolledBack],
  ["ClientOfflineError", Class.NotSent],
  ["ConnectionTimeoutError", Class.NotSent],
  ["SocketClosedUnexpectedlyError", Class.Interrupted],
  ["SocketTimeoutError", Class.TimedOut],
  ["TimeoutReadError", Class.TimedOut],
  ["MaxRetriesPerRequestError", Class.Interrupted],
  // Prisma, then the `kind` that its driver adapters give.
  ["PrismaClientValidationError", Class.Permanent],
  ["TlsConnectionError", Class.Permanent],
  ["DatabaseNotReachable", Class.NotSent],
  ["ConnectionClosed", Class.Interrupted],
  ["SocketTimeout", Class.TimedOut],
]);

/** How the message starts, for errors that have no name or code of their own. */
type Messages = [RegExp, Class][];

/** How pg and postgres.js say that a connection failed under a statement. knex puts the SQL first. */
export const PG_LOST =
  /(^| - )(Connection terminated unexp|Client has encountered a conn|Query read timeout|write CONNECTION_CLOSED)/;

const MESSAGES: Messages = [
  // Node's fetch, when it refuses by itself.
  [/^(redirect count|unexpected redirect|unknown scheme|bad port|URL scheme)/, Class.Permanent],
  // undici.
  [/^Proxy response/, Class.Proxy],
  // Node's TLS, then pg, Prisma and ioredis.
  [
    /^(Client network socket disc|timeout expired|timeout exceeded when|Connection terminated due|Transaction API error: Unable to start|Stream isn't writeable)/,
    Class.NotSent,
  ],
  // Cloudflare Workers, then ioredis.
  [/^(Request timed out|Command timed out)/, Class.TimedOut],
  // Cloudflare Workers, then axios, mysql2 and ioredis.
  [
    /^(Network connection lost|stream has been aborted|Connection lost:|Can't add new command|Connection is closed\.|Command aborted due)/,
    Class.Interrupted,
  ],
  [PG_LOST, Class.Interrupted],
];

/** Most messages are none of those, and one search tells. */
const ANY_MESSAGE = /* @__PURE__ */ new RegExp(MESSAGES.map(([it]) => it.source).join("|"));

/** A `TypeError` is a bug, unless it is how `fetch` fails. */
const FETCH_MESSAGES: Messages = [
  // Deno.
  [/\(Connect\): invalid peer cert/, Class.Permanent],
  [/\(Connect\): (tcp|dns)/, Class.NotSent],
  // Node, Chrome, Firefox, Safari, React Native and Deno.
  [
    /^(fetch failed$|terminated$|Failed to fetch|network ?error|Load failed|The (network|Internet) conn|Network request|error (sending request|reading a body))/i,
    Class.Network,
  ],
];

function find(messages: Messages, message: string): Class | undefined {
  return messages.find(([pattern]) => pattern.test(message))?.[1];
}

function isConnecting(error: Thrown): boolean {
  // Node tries each address of a host, and got names the step that timed out.
  const step = (error.errors?.[0] ?? error).syscall ?? error.event;
  return step === "connect" || step === "lookup" || step === "secureConnect";
}

/** Whether a web framework's handler threw it, to answer its own client. */
function isReply(error: Thrown): boolean {
  // Hono and NestJS, then http-errors, which Express and Koa use.
  return typeof error.getResponse === "function" || typeof error.expose === "boolean";
}

export function classOf(error: Thrown, message: string): Class {
  if (isConnecting(error)) return Class.Connecting;
  if (isReply(error)) return Class.Reply;
  // Next.js throws to redirect, and to answer 404.
  if (error.digest?.startsWith?.("NEXT_")) return Class.ControlFlow;
  if (ANY_MESSAGE.test(message)) return find(MESSAGES, message) as Class;
  const name = nameOf(error);
  if (name === "DriverAdapterError") return NAMES.get(error.cause.kind) ?? Class.Unknown;
  if (name === "TypeError") return find(FETCH_MESSAGES, message) ?? Class.Bug;
  return NAMES.get(name) ?? Class.Unknown;
}
