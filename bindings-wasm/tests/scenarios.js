// Runs the shared HTTP scenarios through `fetch`, and prints the problems that the server found.
// It is a program of its own because a runtime reads its trusted authorities only when it starts.

const [entry, server] = process.argv.slice(2);
const { createFetch, retryInfo } = await import(entry);

const bytes = (text) => new TextEncoder().encode(text);

const BODIES = {
  bytes,
  mutated_buffer: bytes,
  form: (field) => new URLSearchParams({ field }),
  multipart(content) {
    const form = new FormData();
    form.set("file", new Blob([content]), "file.txt");
    return form;
  },
  stream: (content) =>
    new ReadableStream({
      start(controller) {
        controller.enqueue(bytes(content));
        controller.close();
      },
    }),
};

async function control(path, body) {
  const response = await fetch(
    server + path,
    body && { method: "POST", body: JSON.stringify(body) },
  );
  return response.json();
}

async function makeCalls(call) {
  let outcome;
  let body;
  const client = createFetch({
    ...call.policy,
    idempotent: call.idempotent,
    idempotencyKey: call.idempotency_key,
    statuses: call.statuses,
    retryOn: call.predicate === null ? undefined : () => call.predicate,
    onRetry() {
      outcome.attempts++;
      if (call.body === "mutated_buffer") body.fill(120);
    },
  });
  for (let made = 0; made < call.calls; made++) {
    outcome = { status: null, body_length: null, reason: null, attempts: 1, error: null };
    body = BODIES[call.body]?.(call.content);
    const redirect = call.follow_redirects ? "follow" : "manual";
    const init = { method: call.method, headers: call.headers, body, redirect, duplex: "half" };
    try {
      const response = await (call.as_request
        ? client(new Request(call.url, init))
        : client(call.url, init));
      outcome.reason = retryInfo(response)?.reason ?? null;
      outcome.body_length = (await response.arrayBuffer()).byteLength;
      outcome.status = response.status;
    } catch (error) {
      outcome.reason ??= retryInfo(error)?.reason ?? null;
      outcome.error = `${error.stack} ${error.cause}`;
    }
  }
  return outcome;
}

async function play(name) {
  const { id, call } = await control("/scenarios", name);
  return [name, await control(`/verdicts/${id}`, await makeCalls(call))];
}

const names = await control("/scenarios/fetch");
const verdicts = [];
// A few at a time: a loaded machine must still meet the scenarios' attempt timeouts.
const worker = async () => {
  while (names.length > 0) verdicts.push(await play(names.pop()));
};
await Promise.all(Array.from({ length: 12 }, worker));
console.log(JSON.stringify(verdicts));
