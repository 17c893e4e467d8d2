import { type Attributes, metrics, trace } from "@opentelemetry/api";
import { type Observer, shared } from "../engine/realm.js";

/** Of an error only its type is recorded: a message can hold a secret. */
function errorType(error: unknown): string {
  const { name, constructor: type } = Object(error) as Error;
  if (Object(error) !== error) return typeof error;
  return typeof name === "string" && name !== "Error" ? name : (type?.name ?? "object");
}

function defined(attributes: Attributes): Attributes {
  return Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined));
}

const record: Observer = (event, origin) => {
  const few = defined({
    "relance.name": event.name,
    "relance.reason": event.reason,
    "error.type": "error" in event ? errorType(event.error) : undefined,
    "http.response.status_code": event.response?.status,
  });
  // The meter is looked up each time, because the SDK may be set up after `instrument`.
  const counter = event.reason ? "relance.give_ups" : "relance.retries";
  metrics.getMeter("relance").createCounter(counter).add(1, few);
  const many = {
    "relance.attempt": event.attempt,
    "relance.delay_ms": event.delayMs,
    "relance.origin": origin,
  };
  const name = event.reason ? "relance.give_up" : "relance.retry";
  trace.getActiveSpan()?.addEvent(name, { ...few, ...defined(many) });
};

/** Counts retries and give-ups, and adds them to the active span. Returns a function that stops it. */
export function instrument(): () => void {
  shared.observers.add(record);
  return () => void shared.observers.delete(record);
}
