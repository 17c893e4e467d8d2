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

const COUNTERS: Record<string, string> = { retry: "relance.retries", give_up: "relance.give_ups" };

const record: Observer = (event, origin) => {
  const few = defined({
    "relance.name": event.name,
    "relance.reason": event.reason,
    "error.type": "error" in event ? errorType(event.error) : undefined,
    "http.response.status_code": event.response?.status,
  });
  // The meter is looked up each time, because the SDK may be set up after `instrument`.
  const counter = COUNTERS[event.kind];
  if (counter) metrics.getMeter("relance").createCounter(counter).add(1, few);
  const many = {
    "relance.attempt": event.attempt,
    "relance.delay_ms": event.delayMs,
    "relance.state": event.state,
    "relance.origin": origin,
  };
  trace.getActiveSpan()?.addEvent(`relance.${event.kind}`, { ...few, ...defined(many) });
};

/** Counts retries and give-ups, and adds them to the active span. Returns a function that stops it. */
export function instrument(): () => void {
  realm.observers.add(record);
  return () => void realm.observers.delete(record);
}
