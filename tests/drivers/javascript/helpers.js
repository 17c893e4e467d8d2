import assert from "node:assert/strict";
import { once } from "node:events";
import { Breaker, retry, retryInfo, transient } from "../relance.js";

export { startFaultServer } from "../../../bindings-wasm/tests/fault-server.js";
export { clockFor, rejection } from "../../../bindings-wasm/tests/helpers.js";
export { verdictOn } from "../../../bindings-wasm/tests/verdict.js";

/** Enough patience for a restart, or for much contention, on a loaded machine. */
export const PATIENT = { retryOn: transient, attempts: 1000, delayMs: 2, maxDelayMs: 200 };

/** Whether this error, again and again, opens a breaker. */
export async function opensBreaker(error) {
  const breaker = new Breaker({ consecutiveFailures: 3 });
  for (let call = 0; call < 3; call++) {
    await retry(() => Promise.reject(error), { attempts: 1, breaker }).catch(() => {});
  }
  return breaker.state === "open";
}

/** Why a call, with default settings but for its delay, gives up. */
export async function reasonFor(operation, options) {
  const fail = () => assert.fail("the call succeeded");
  return retry(operation, { delayMs: 1, ...options }).then(fail, (it) => retryInfo(it)?.reason);
}

/** Listens on loopback for the length of the test `t`, and gives the port. */
export async function listen(t, server) {
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}
