import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep, setImmediate as turn } from "node:timers/promises";
import { Breaker, Budget, Bulkhead, createFetch, Hedge, Policy, retry, retryInfo } from "relance";
import { startFaultServer } from "./fault-server.js";
import { deferred, eventually, never, rejection, reset, timers } from "./helpers.js";

const server = await startFaultServer();
const soon = () => new Hedge({ afterMs: 5 });

test("the first success wins, the loser is aborted, and both show in events and stats", async () => {
  const [signals, kinds] = [[], []];
  const policy = new Policy({ hedge: soon(), onEvent: ({ kind }) => kinds.push(kind) });
  const before = timers();
  const result = await policy.run(({ attempt, signal }) => {
    signals.push(signal);
    return attempt === 1 ? sleep(60_000, "slow", { signal }) : "copy";
  });
  assert.deepEqual([result, signals.map(({ aborted }) => aborted)], ["copy", [true, false]]);
  const { hedges, hedgesWon, retries } = policy.stats();
  assert.deepEqual([kinds, hedges, hedgesWon, retries], [["hedge", "hedge_won"], 1, 1, 0]);
  assert.equal(timers(), before);
});

test("a fast failure does not win", async () => {
  const failed = deferred();
  const operation = ({ attempt }) =>
    attempt === 1 ? failed.promise.then(() => sleep(5, "slow")) : Promise.reject(failed.resolve());
  assert.equal(await retry(operation, { hedge: soon() }), "slow");
});

test("on a tie the loser's body is closed, and the winner's can be read", async () => {
  const both = deferred();
  let [sent, closed] = [0, 0];
  async function send() {
    if (++sent === 2) turn().then(both.resolve);
    await both.promise;
    const pull = (controller) => controller.close(controller.enqueue(Uint8Array.of(55)));
    return new Response(new ReadableStream({ pull, cancel: () => closed++ }, { highWaterMark: 0 }));
  }
  const response = await createFetch({ fetch: send, hedge: soon() })("http://tie.test/");
  assert.deepEqual([await response.text(), closed], ["7", 1]);
});

test("a hedge with no free slot is held back, and the original goes on", async () => {
  const held = deferred();
  const policy = new Policy({
    hedge: soon(),
    bulkhead: new Bulkhead(1, { queue: 5 }),
    onEvent: held.resolve,
  });
  assert.equal((await policy.run(() => held.promise)).kind, "hedge_held");
  assert.deepEqual([policy.stats().hedges, policy.stats().hedgesHeld], [0, 1]);
});

test("a loser counts for neither the breaker nor the budget, and frees its slot", async () => {
  const guards = {
    breaker: new Breaker({ consecutiveFailures: 1 }),
    budget: new Budget(),
    bulkhead: new Bulkhead(2),
  };
  const operation = ({ attempt, signal }) =>
    attempt === 2 ||
    new Promise((_, reject) => signal.addEventListener("abort", () => reject(reset())));
  await retry(operation, { ...guards, hedge: soon() });
  await turn();
  assert.deepEqual(
    [guards.breaker.state, guards.budget.level, guards.bulkhead.inFlight],
    ["closed", 50, 0],
  );
});

test("time in a queue does not start the timer", async () => {
  const bulkhead = new Bulkhead(1, { queue: 1 });
  const policy = new Policy({ bulkhead, hedge: new Hedge({ afterMs: 20 }) });
  await Promise.all([retry(() => sleep(80), { bulkhead }), policy.run(() => {})]);
  assert.deepEqual([policy.stats().hedges, policy.stats().hedgesHeld], [0, 0]);
});

test("hedges and retries together keep to attempts", async () => {
  let runs = 0;
  const operation = () => sleep(30, runs++).then(() => Promise.reject(reset()));
  const error = await rejection(retry(operation, { hedge: soon(), attempts: 3, delayMs: 1 }));
  assert.deepEqual([runs, retryInfo(error).attempts], [3, 3]);
});

test("an abort ends both attempts", async () => {
  const controller = new AbortController();
  const signals = [];
  const hang = ({ signal }) => never(signals.push(signal) === 2 && controller.abort("enough"));
  assert.equal(
    await rejection(retry(hang, { hedge: soon(), signal: controller.signal })),
    "enough",
  );
  assert.deepEqual(
    signals.map(({ reason }) => reason),
    ["enough", "enough"],
  );
});

test("over a socket the winner's late body is whole, and the loser's request is closed", async () => {
  const { url, record } = await server.script(["hang", { size: 300_000, body_delay_ms: 100 }]);
  const response = await createFetch({ hedge: new Hedge({ afterMs: 300 }) })(url);
  assert.equal((await response.arrayBuffer()).byteLength, 300_000);
  await eventually(async () => (await record()).open_requests === 0);
});

test("a POST, a keyed request and a stream are never hedged", async () => {
  const { url, arrivals } = await server.script([{ delay_ms: 60 }]);
  const client = createFetch({ hedge: soon() });
  await client(url, { method: "POST" });
  await client(url, { method: "POST", retry: { idempotencyKey: true } });
  await client(url, { method: "PUT", body: new Blob(["x"]).stream(), duplex: "half" });
  assert.equal(await arrivals(), 3);
});

test("a learnt delay cuts the tail of a server that sometimes stalls", async () => {
  const steps = [{ times: 39, delay_ms: 5 }, { delay_ms: 20_000 }];
  const { url, arrivals } = await server.script(steps, { cycle: true });
  const policy = new Policy({ hedge: new Hedge(), attemptTimeoutMs: 3000, delayMs: 1 });
  const client = createFetch(policy);
  for (let count = 0; count < 200; count++) await (await client(url)).text();
  const { hedgesWon, retries } = policy.stats();
  assert.ok(hedgesWon > retries && (await arrivals()) < 235, JSON.stringify(policy.stats()));
});
