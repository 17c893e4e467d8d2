// The two ways in which clients spell `EVAL`.

/** node-redis, or its cluster or sentinel. */
interface NodeRedis {
  eval(script: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
  evalSha(digest: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
}

/** ioredis or iovalkey, or their cluster. */
interface IoRedis {
  eval(script: string, keys: number, ...words: string[]): Promise<unknown>;
  evalsha(digest: string, keys: number, ...words: string[]): Promise<unknown>;
}

export type Client = NodeRedis | IoRedis;
export type Command = [method: "eval" | "evalsha", script: string, ...numbers: number[]];

export function isClient(client: unknown): client is Client {
  const has = (name: string) => typeof (client as Record<string, unknown>)?.[name] === "function";
  // A pipeline or a transaction has the same commands, but only queues them.
  return has("eval") && (has("evalSha") || has("evalsha")) && has("connect");
}

export async function run(client: Client, key: string, command: Command): Promise<number[]> {
  const [method, script, ...numbers] = command;
  const words = numbers.map(String);
  const reply = await ("evalSha" in client
    ? client[method === "eval" ? "eval" : "evalSha"](script, { keys: [key], arguments: words })
    : client[method](script, 1, key, ...words));
  return (reply as unknown[]).map((text) => Number(String(text)));
}

/** Its code or its class. An error's own words can hold an address or a password. */
export function kindOf(error: unknown): string {
  const { code, message } = Object(error);
  return code ?? /^[A-Z]{3,}\b/.exec(message)?.[0] ?? Object(error).constructor?.name;
}
