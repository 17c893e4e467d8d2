import assert from "node:assert/strict";
import { retry, retryInfo, transient } from "relance";

/** "transient", "unknown", or the reason why the default rule does not retry the error. */
export async function verdictOn(error) {
  const options = { attempts: 2, delayMs: 1, maxRetryAfterMs: 50 };
  const thrown = await retry(() => Promise.reject(error), options).catch((it) => ({ it }));
  assert.ok(thrown.it === error, "the error comes back unchanged");
  const reason = retryInfo(error)?.reason ?? "passed through";
  if (reason !== "attempts") return reason;
  return transient(error) ? "transient" : "unknown";
}
