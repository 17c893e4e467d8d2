import asyncio
import logging

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import relance.httpx
import relance.otel
from helpers import Flaky, python
from relance import GaveUp, Policy, retry
from relance.testing import virtual_time as virtual


def test_hooks_get_one_event_each(virtual_time):
    events, error = [], OSError()
    policy = Policy(
        name="load", attempts=3, jitter="none", on_retry=events.append, on_give_up=events.append
    )
    with pytest.raises(OSError):
        policy.call(Flaky(error))
    assert [(e.name, e.attempt, e.delay, e.waited, e.reason, e.error) for e in events] == [
        ("load", 1, 0.5, 0, None, error),
        ("load", 2, 1, 0.5, None, error),
        ("load", 3, None, 1.5, "attempts", error),
    ]


def test_event_of_polling_has_the_result_and_the_functions_name(virtual_time):
    events = []

    @retry(until=bool, attempts=2, on_retry=events.append)
    def poll():
        return 0

    with pytest.raises(GaveUp):
        poll()
    assert (events[0].result, events[0].error) == (0, None)
    assert events[0].name == f"{__name__}.{poll.__qualname__}"


def test_async_hooks_predicates_and_fallback_are_awaited(virtual_time, loop):
    seen = []

    async def note(value):
        await loop.sleep(0)
        seen.append(value)
        return "fallback"

    policy = Policy(attempts=2, on_retry=note, on_give_up=lambda e: note(e), fallback=note)
    assert loop.run(policy(Flaky(OSError).awaited)) == "fallback"
    assert [type(value) for value in seen] == [relance.Event, relance.Event, OSError]


@pytest.mark.parametrize("option", ["on_retry", "on_give_up", "fallback"])
def test_async_hook_on_a_sync_function_is_refused_at_decoration(option):
    with pytest.raises(TypeError, match=option):
        retry(**{option: asyncio.sleep})(len)


@pytest.mark.parametrize("option", ["on", "until", "backoff"])
def test_async_predicate_is_refused(option):
    with pytest.raises(TypeError, match=option):
        Policy(**{option: asyncio.sleep})


@pytest.mark.parametrize("option", ["on", "on_retry", "on_give_up", "fallback"])
def test_error_of_a_hook_surfaces_with_the_failure_as_its_context(virtual_time, loop, option):
    policy = Policy(**{option: Flaky(ZeroDivisionError)})
    for run in (policy(Flaky(OSError)), lambda: loop.run(policy(Flaky(OSError).awaited))):
        with pytest.raises(ZeroDivisionError) as raised:
            run()
        assert isinstance(raised.value.__context__, OSError)


def test_stats_count_calls_retries_and_give_ups(virtual_time):
    policy = Policy(fallback=repr)
    for flaky in (Flaky(1), Flaky(OSError, 1), Flaky(OSError), Flaky(NameError)):
        policy.call(flaky)
    stats = policy.stats()
    assert (stats.calls, stats.retries) == (4, 4)
    assert {reason: count for reason, count in stats.give_ups.items() if count} == {
        "attempts": 1,
        "permanent": 1,
    }


def test_logs_are_structured_and_hold_no_secret(virtual_time, caplog, server):
    script = server.script({"status": 503, "body": "secret", "headers": {"x-token": "secret"}})
    with pytest.raises(OSError):
        Policy(name="load", attempts=2, jitter="none").call(Flaky(OSError("secret")), "secret")
    with relance.httpx.Client(retry=Policy(attempts=2)) as client:
        client.get(script.url.replace("//", "//me:secret@") + "/secret?secret")
    records = [record for record in caplog.records if record.name == "relance"]
    assert [record.levelno for record in records] == [logging.WARNING] * 4
    assert "secret" not in repr([vars(record) for record in records])
    retried, gave_up, http, _ = map(vars, records)
    assert (retried["relance.delay_ms"], retried["error.type"]) == (500, "OSError")
    assert (gave_up["relance.name"], gave_up["relance.reason"]) == ("load", "attempts")
    assert (http["http.response.status_code"], http["relance.origin"]) == (503, script.url)


def test_name_cannot_forge_a_log_line(virtual_time, caplog):
    Policy(name="a\nERROR %s").call(Flaky(OSError, 1))
    assert "\n" not in caplog.messages[0]


def test_permanent_first_failure_is_reported_but_not_logged(caplog):
    events = []
    with pytest.raises(NameError):
        Policy(on_give_up=events.append).call(Flaky(NameError))
    assert [event.reason for event in events] == ["permanent"]
    assert caplog.records == []


def test_opentelemetry_gets_counters_and_span_events(virtual_time):
    reader, spans, tracing = InMemoryMetricReader(), InMemorySpanExporter(), TracerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    policy = Policy(name="load", attempts=3, jitter="none", fallback=repr)
    relance.otel.instrument(MeterProvider([InMemoryMetricReader()]))
    stop = relance.otel.instrument(MeterProvider([reader]))
    with tracing.get_tracer("test").start_as_current_span("work"):
        policy.call(Flaky(OSError("secret")))
        stop()
        policy.call(Flaky(OSError))

    events = spans.get_finished_spans()[0].events
    assert [event.name for event in events] == ["relance.retry", "relance.retry", "relance.give_up"]
    labels = {"relance.name": "load", "error.type": "OSError"}
    assert dict(events[0].attributes) == {**labels, "relance.attempt": 1, "relance.delay_ms": 500}
    metrics = reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
    assert {
        metric.name: [(point.value, dict(point.attributes)) for point in metric.data.data_points]
        for metric in metrics
    } == {
        "relance.retries": [(2, labels)],
        "relance.give_ups": [(1, {**labels, "relance.reason": "attempts"})],
    }


def test_fault_injection_is_seeded_and_reaches_functions_decorated_earlier():
    load = retry(attempts=50, jitter="none", on=KeyError)(Flaky("done"))

    def rehearse(seed):
        with virtual(failure_rate=0.5, seed=seed, error=KeyError) as clock:
            assert [load() for _ in range(40)] == ["done"] * 40
        return clock.sleeps

    assert rehearse(1) == rehearse(1) != rehearse(2)


def test_fault_injection_reaches_async_functions_blocks_and_clients(loop, server):
    script, flaky = server.script(200), Flaky("done")
    with virtual(failure_rate=1) as clock:
        with pytest.raises(ConnectionError):
            loop.run(retry(flaky.awaited))
        with pytest.raises(ConnectionError):
            for attempt in Policy():
                with attempt:
                    flaky()
        with pytest.raises(ConnectionError), relance.httpx.Client() as client:
            client.get(script.url)
    assert (flaky.calls, script.requests(), len(clock.sleeps)) == (0, [], 9)


def test_bad_failure_rate_is_refused():
    with pytest.raises(ValueError, match="failure_rate"), virtual(failure_rate=30):
        pass


def test_concurrent_virtual_sleeps_overlap(virtual_time):
    policy = Policy(deadline=100, delay=10, jitter="none")

    async def main():
        calls = [policy.call(Flaky(OSError, OSError, 1).awaited) for _ in range(50)]
        return await asyncio.gather(*calls)

    assert asyncio.run(main()) == [1] * 50


def test_import_and_a_successful_call_load_no_http_library():
    loaded = python(
        "import sys; before = set(sys.modules); import relance; relance.retry(lambda: 1)();"
        "print(*set(sys.modules) - before)"
    ).split()
    heavy = {"aiohttp", "httpx", "httpx2", "requests"}
    assert "relance" in loaded
    assert heavy.isdisjoint(loaded)
