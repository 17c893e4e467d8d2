"""OpenTelemetry counters and span events. Needs the `otel` extra."""

from collections.abc import Callable

from opentelemetry import metrics, trace

from ._observe import state

__all__ = ["instrument"]

#: The other attributes have too many values to label a counter with.
_LABELS = ("relance.name", "relance.reason", "error.type", "http.response.status_code")


def instrument(meter_provider: metrics.MeterProvider | None = None) -> Callable[[], None]:
    """Reports every retry and give-up, until the function that it returns is called.

    Calling it again replaces the earlier instrumentation, so nothing is counted twice.
    """
    meter = metrics.get_meter("relance", meter_provider=meter_provider)
    counters = {
        "retry": meter.create_counter("relance.retries", "{retry}", "Retries scheduled"),
        "give_up": meter.create_counter("relance.give_ups", "{call}", "Calls given up"),
    }

    def record(kind: str, attributes: dict[str, str | float]) -> None:
        if kind in counters:
            counters[kind].add(1, {key: attributes[key] for key in _LABELS if key in attributes})
        trace.get_current_span().add_event(f"relance.{kind}", attributes)

    def stop() -> None:
        if state.telemetry is record:
            state.telemetry = None

    state.telemetry = record
    return stop
