import { type Attributes, metrics, trace } from "@opentelemetry/api";
import { type Observer, realm } from "../engine/realm.js";

/** Of an error only its type is recorded: a message can hold a secret. */
function errorType(error: unknown): string {
  const { name, constructor: type } = Object(error) as Error;
  if (Object(error) !== error) return typeof error;
  return typeof name === "string" && name !== "Error" ? name : (type?.name ?? "object");
}

function defined(attributes: Attributes): Attributes {
  return Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined));
}

const COUNTERS: Record<string, [name: string, hedge?: string]> = {
  retry: ["relance.retries"],
  give_up: ["relance.give_ups"],
  hedge: ["relance.hedges", "sent"],
  hedge_won: ["relance.hedges", "won"],
  hedge_held: ["relance.hedges", "held"],
};

const record: Observer = (event, origin) => {
  const [counter, hedge] = COUNTERS[event.kind] ?? [];
  const hasFailed = counter && !hedge;
  const few = defined({
    "relance.name": event.name,
    "relance.reason": event.reason,
    "relance.hedge": hedge,
    "error.type": hasFailed && "error" in event ? errorType(event.error) : undefined,
    "http.response.status_code": hasFailed ? event.response?.status : undefined,
  });
  // The meter is looked up each time, because the SDK may be set up after `instrument`.
  const meter = metrics.getMeter("relance");
  if (counter) meter.createCounter(counter).add(1, few);
  if (event.kind === "queued") {
    const seconds = (event.delayMs as number) / 1000;
    meter.createHistogram("relance.queue.duration", { unit: "s" }).record(seconds, few);
    if (event.rate) meter.createGauge?.("relance.rate", { unit: "1/s" }).record(event.rate, few);
  }
  const many = {
    "relance.attempt": event.attempt,
    "relance.delay_ms": event.delayMs,
    "relance.state": event.state,
    "relance.origin": origin || undefined,
  };
  trace.getActiveSpan()?.addEvent(`relance.${event.kind}`, { ...few, ...defined(many) });
};

/** Measures retries, give-ups, hedges and queues, and adds each event to the active span. Returns a function that stops it. */
export function instrument(): () => void {
  realm.observers.add(record);
  return () => void realm.observers.delete(record);
}
