import assert from "node:assert/strict";
import { test } from "node:test";
import { context, metrics } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import * as sdkMetrics from "@opentelemetry/sdk-metrics";
import * as sdkTrace from "@opentelemetry/sdk-trace-base";
import { Breaker, Budget, createFetch, Hedge, Policy, RateLimit, retry, retryInfo } from "relance";
import { instrument } from "relance/otel";
import { maxAttempts, virtualTime } from "relance/testing";
import { startFaultServer } from "./fault-server.js";
import { clockFor, flaky, never, rejection } from "./helpers.js";

function telemetry() {
  const spans = new sdkTrace.InMemorySpanExporter();
  const spanProcessors = [new sdkTrace.SimpleSpanProcessor(spans)];
  const tracer = new sdkTrace.BasicTracerProvider({ spanProcessors }).getTracer("test");
  const exporter = new sdkMetrics.InMemoryMetricExporter(sdkMetrics.AggregationTemporality.DELTA);
  const reader = new sdkMetrics.PeriodicExportingMetricReader({ exporter });
  metrics.setGlobalMeterProvider(new sdkMetrics.MeterProvider({ readers: [reader] }));
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  async function counters() {
    await reader.shutdown();
    const all = exporter.getMetrics()[0].scopeMetrics[0].metrics;
    return all.flatMap(({ descriptor, dataPoints }) =>
      dataPoints.map(({ attributes, value }) => [descriptor.name, value, attributes]),
    );
  }
  return { tracer, spans, counters };
}

test("OpenTelemetry gets span events and counters, and no secret", async (t) => {
  const { url } = await (await startFaultServer()).script(["reset", 503]);
  clockFor(t);
  instrument();
  const stop = instrument();
  const { tracer, spans, counters } = telemetry();
  const client = createFetch({ name: "api", attempts: 2, jitter: "none" });
  await tracer.startActiveSpan("load", async (span) => {
    await client(`${url}/secret?token=secret`, { headers: { authorization: "secret" } });
    stop();
    await retry(flaky(1));
    span.end();
  });

  const retried = { "relance.name": "api", "error.type": "TypeError" };
  const gaveUp = {
    "relance.name": "api",
    "relance.reason": "attempts",
    "http.response.status_code": 503,
  };
  const origin = { "relance.origin": url };
  assert.deepEqual(
    spans.getFinishedSpans()[0].events.map(({ name, attributes }) => [name, attributes]),
    [
      ["relance.retry", { ...retried, ...origin, "relance.attempt": 1, "relance.delay_ms": 500 }],
      ["relance.give_up", { ...gaveUp, ...origin, "relance.attempt": 2 }],
    ],
  );

  t.after(instrument());
  const paced = new Policy({ rateLimit: new RateLimit({ limit: 10 }) });
  await Promise.all([paced.run(flaky(0)), paced.run(flaky(0))]);
  await retry(({ attempt }) => (attempt === 1 ? never() : 1), { hedge: new Hedge({ afterMs: 1 }) });
  const [retries, giveUps, [queue, { sum }], ...others] = await counters();
  assert.deepEqual(
    [retries, giveUps],
    [
      ["relance.retries", 1, retried],
      ["relance.give_ups", 1, gaveUp],
    ],
  );
  assert.deepEqual([queue, sum.toFixed(1)], ["relance.queue.duration", "0.1"]);
  assert.deepEqual(others, [
    ["relance.rate", 10, {}],
    ["relance.hedges", 1, { "relance.hedge": "sent" }],
    ["relance.hedges", 1, { "relance.hedge": "won" }],
  ]);
});

test("on virtual time concurrent calls wait side by side, and wake in order", async (t) => {
  clockFor(t);
  const finished = [];
  const call = (delayMs) =>
    retry(flaky(1), { delayMs, jitter: "none", deadlineMs: 10_000 }).then(() =>
      finished.push(delayMs),
    );
  await Promise.all([9000, 7000, 8000].map(call));
  assert.deepEqual(finished, [7000, 8000, 9000]);
});

test("restore brings real waits back", async () => {
  const clock = virtualTime();
  clock.restore();
  await retry(flaky(1), { delayMs: 1 });
  assert.deepEqual(clock.sleeps, []);
});

test("injected faults follow their rate and their seed", async () => {
  const failures = async (seed) => {
    const clock = virtualTime({ failureRate: 0.3, seed });
    const once = new Policy({ attempts: 1 });
    const results = await Promise.allSettled(
      Array.from({ length: 1000 }, () => once.run(flaky(0))),
    );
    clock.restore();
    return results.flatMap(({ status }, index) => (status === "rejected" ? [index] : []));
  };
  const first = await failures(1);
  assert.ok(first.length > 250 && first.length < 350);
  assert.deepEqual(await failures(1), first);
  assert.notDeepEqual(await failures(2), first);
});

test("an injected error replaces the attempt", async (t) => {
  const error = new Error("rehearsal");
  clockFor(t, { failureRate: 1, error });
  const operation = flaky(0);
  assert.deepEqual([await rejection(retry(operation)), operation.calls], [error, 0]);
});

test("virtualTime refuses bad options", () => {
  assert.throws(() => virtualTime({ failureRate: 30 }), /failureRate must be a number from 0 to 1/);
  assert.throws(() => virtualTime({ rate: 0.3 }), /unknown option "rate"/);
});

test("onEvent hears of a dry spell and of the breaker's change, once each", async (t) => {
  clockFor(t);
  const heard = async (guard) => {
    const events = [];
    const policy = new Policy({ ...guard, onEvent: (event) => events.push(event) });
    await Promise.allSettled(Array.from({ length: 40 }, () => policy.run(flaky())));
    return events.filter(({ kind }) => !["retry", "give_up"].includes(kind));
  };
  const [spell, ...others] = await heard({ budget: new Budget({ capacity: 4 }) });
  assert.deepEqual([spell.kind, others], ["dry_spell", []]);
  const changes = await heard({ breaker: new Breaker({ openForMs: 200_000 }) });
  assert.deepEqual(
    changes.map(({ kind, state }) => [kind, state]),
    [["breaker", "open"]],
  );
});

test("virtual time starts breakers afresh, and advance fires a time limit", async (t) => {
  const breaker = new Breaker({ consecutiveFailures: 1 });
  await rejection(retry(flaky(), { breaker, attempts: 1 }));
  const clock = clockFor(t);
  assert.equal(breaker.state, "closed");
  const call = rejection(retry(never, { attempts: 1, attemptTimeoutMs: 3_600_000 }));
  clock.advance(3_600_000);
  assert.equal((await call).name, "TimeoutError");
});

test("maxAttempts caps every policy but a poll, until it is ended", async (t) => {
  clockFor(t);
  const policy = new Policy({ attempts: 5 });
  const attempts = async () => retryInfo(await rejection(policy.run(flaky()))).attempts;
  const restore = maxAttempts(1);
  assert.equal(await attempts(), 1);
  assert.equal(await retry(({ attempt }) => attempt, { until: (attempt) => attempt > 2 }), 3);
  restore();
  assert.equal(await attempts(), 5);
  assert.throws(() => maxAttempts(0), /attempts must be a whole number from 1/);
});
