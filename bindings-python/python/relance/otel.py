"""OpenTelemetry counters and span events. Needs the `otel` extra."""

from collections.abc import Callable

from opentelemetry import metrics, trace

from ._observe import state

__all__ = ["instrument"]

#: The other attributes have too many values to label a counter with.
_LABELS = ("relance.name", "relance.reason", "error.type", "http.response.status_code")
_HEDGES = {"hedge": "sent", "hedge_won": "won", "hedge_held": "held"}


def instrument(meter_provider: metrics.MeterProvider | None = None) -> Callable[[], None]:
    """Reports every event, until the function that it returns is called.

    Calling it again replaces the earlier instrumentation, so nothing is counted twice.
    """
    meter = metrics.get_meter("relance", meter_provider=meter_provider)
    counters = {
        "retry": meter.create_counter("relance.retries", "{retry}", "Retries scheduled"),
        "give_up": meter.create_counter("relance.give_ups", "{call}", "Calls given up"),
    }
    hedges = meter.create_counter("relance.hedges", "{hedge}", "Hedges sent, won and held back")
    queued = meter.create_histogram("relance.queue.duration", "s", "Time in line for an attempt")
    rate = meter.create_gauge("relance.rate", "{call}/s", "Calls admitted by a rate limit")

    def record(kind: str, attributes: dict[str, str | float]) -> None:
        labels = {key: attributes[key] for key in _LABELS if key in attributes}
        if kind in counters:
            counters[kind].add(1, labels)
        elif kind in _HEDGES:
            hedges.add(1, {"relance.name": labels["relance.name"], "relance.hedge": _HEDGES[kind]})
        elif kind == "queued":
            named = {"relance.name": labels["relance.name"]}
            queued.record(float(attributes["relance.delay_ms"]) / 1000, named)
            if "relance.rate" in attributes:
                rate.set(float(attributes["relance.rate"]), named)
        trace.get_current_span().add_event(f"relance.{kind}", attributes)

    def stop() -> None:
        if state.telemetry is record:
            state.telemetry = None

    state.telemetry = record
    return stop
