// What every environment with a `fetch` does. `harness/trial.js` judges it.
import { engine } from "./engine.js";

const quick = { delayMs: 5 };

async function observe(
  { Policy, createFetch, fetch, retry, retryInfo, transient },
  { base, dead },
) {
  const attemptsOf = (call) => call.catch((error) => retryInfo(error)?.attempts ?? String(error));
  const schedule = new Policy({ attempts: 6 }).schedule(7);
  // Read before any request, because Node's `fetch` has wasm of its own.
  const seen = { schedule, engine: engine.name };

  const api = createFetch(quick);
  seen.get = await (await fetch(`${base}-get/503,429:retry-after=0.05,200:body=done`)).text();
  seen.post = (await api(`${base}-post/503,200`, { method: "POST", body: "once" })).status;
  await api(new Request(`${base}-put/503,200`, { method: "PUT", body: "same" }));
  seen.refused = await attemptsOf(api(dead));
  seen.refusedUnderRetry = await attemptsOf(
    retry(() => globalThis.fetch(dead), { ...quick, retryOn: transient }),
  );
  const whole = await (await api(`${base}-whole/file=2000000`)).text();
  const cut = await api(`${base}-cut/file=2000000,200:cut_after=600000`, {
    retry: { resume: true },
  });
  seen.resumed = (await cut.text()) === whole && whole.length;
  // Browsers stream uploads over HTTP/2 only.
  if (!globalThis.document) {
    const body = new ReadableStream({
      start(controller) {
        controller.enqueue(new TextEncoder().encode("streamed"));
        controller.close();
      },
    });
    await api(new Request(`${base}-stream/503,200`, { method: "PUT", body, duplex: "half" }));
  }
  return seen;
}

export async function exercise(relance, plan, extras = () => ({})) {
  const seen = await observe(relance, plan).catch((error) => ({
    error: `${error}\n${error.stack}`,
  }));
  const body = JSON.stringify({ ...seen, ...extras() });
  await (await fetch(`${plan.base}-report/200`, { method: "POST", body })).text();
}
