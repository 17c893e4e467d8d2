// What every environment with a `fetch` does. `harness/trial.js` judges it.
import { engine } from "./engine.js";

const quick = { delayMs: 5 };

async function observe(
  { Breaker, Policy, RateLimit, createFetch, fetch, retry, retryInfo, transient },
  { base, dead },
) {
  const attemptsOf = (call) => call.catch((error) => retryInfo(error)?.attempts ?? String(error));
  // On a strict page these are made while the fallback is still loading, and the call waits for it.
  const policy = new Policy({ attempts: 6, rateLimit: new RateLimit({ limit: 100 }) });
  const api = createFetch(quick);
  await policy.run(() => {});
  const schedule = policy.schedule(7);
  // Read before any request, because Node's `fetch` has wasm of its own.
  const seen = { schedule, engine: engine.name };

  seen.get = await (await fetch(`${base}-get/503,429:retry-after=0.05,200:body=done`)).text();
  seen.post = (await api(`${base}-post/503,200`, { method: "POST", body: "once" })).status;
  await api(new Request(`${base}-put/503,200`, { method: "PUT", body: "same" }));
  seen.refused = await attemptsOf(api(dead));
  seen.refusedUnderRetry = await attemptsOf(
    retry(() => globalThis.fetch(dead), { ...quick, retryOn: transient }),
  );
  const breaker = new Breaker();
  const kept = await api(`${base}-kept/503:body=why`, {
    retry: { breaker, onRetry: () => breaker.forceOpen() },
  });
  seen.kept = [kept.status, kept.url === `${base}-kept/503:body=why`, await kept.text()].join();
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
