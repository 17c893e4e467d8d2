import asyncio

import httpx
import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

import relance.aiohttp
import relance.httpx
import relance.httpx2
import relance.otel
import relance.requests
from helpers import Flaky, eventually
from relance import Breaker, Budget, Bulkhead, Hedge, Policy, retry_info


def hedged(**options):
    return Policy(hedge=Hedge(after=0.02), delay=0.001, **options)


class Attempts:
    """Each attempt sleeps, and then gives its outcome."""

    def __init__(self, loop, *plays):
        self.loop, self.plays, self.started, self.running = loop, plays, 0, 0

    async def __call__(self):
        seconds, outcome = self.plays[min(self.started, len(self.plays) - 1)]
        self.started += 1
        self.running += 1
        try:
            await self.loop.sleep(seconds)
        finally:
            self.running -= 1
        return Flaky(outcome)()


def counts(policy):
    stats = policy.stats()
    return stats.hedges, stats.hedges_won, stats.hedges_held


def test_hedge_is_refused_where_it_cannot_work():
    async def rows():
        yield

    policy = hedged()
    for apply in (
        lambda: policy(len),
        lambda: policy(rows),
        lambda: iter(policy),
        lambda: aiter(policy),
        lambda: relance.httpx.Client(retry=policy),
        lambda: relance.requests.Session(retry=policy),
    ):
        with pytest.raises(TypeError, match="hedge does not apply"):
            apply()
    with pytest.raises(ValueError, match="after"):
        Hedge(after=-1)


def test_copy_wins_and_the_loser_counts_for_no_guard(loop):
    breaker, budget, bulkhead, events = Breaker(consecutive_failures=1), Budget(), Bulkhead(2), []
    policy = hedged(breaker=breaker, budget=budget, bulkhead=bulkhead, on_event=events.append)
    attempts = Attempts(loop, (600, "slow"), (0, "copy"))
    assert loop.run(policy(attempts)) == "copy"
    assert (attempts.running, bulkhead.in_flight, breaker.state, budget.level) == (
        0,
        0,
        "closed",
        50,
    )
    assert (counts(policy), [it.kind for it in events]) == ((1, 1, 0), ["hedge", "hedge_won"])


def test_quick_attempt_gets_no_copy(loop):
    policy, attempts = Policy(hedge=Hedge(after=600)), Attempts(loop, (0, OSError), (0, "done"))
    assert loop.run(policy.replace(delay=0)(attempts)) == "done"
    assert attempts.started == 2


def test_fast_failure_does_not_win(loop):
    assert loop.run(hedged()(Attempts(loop, (0.2, "original"), (0, OSError)))) == "original"


def test_hedges_and_retries_together_keep_to_the_attempts(loop):
    attempts = Attempts(loop, (0.06, OSError))
    with pytest.raises(OSError) as raised:
        loop.run(hedged(attempts=3)(attempts))
    assert attempts.started == retry_info(raised.value).attempts == 3


def test_refused_hedge_leaves_the_original_alone(loop):
    policy, attempts = hedged(bulkhead=Bulkhead(1, queue=5)), Attempts(loop, (0.2, "original"))
    assert loop.run(policy(attempts)) == "original"
    assert (attempts.started, counts(policy)) == (1, (0, 0, 1))


def test_time_in_line_does_not_start_the_timer(loop):
    bulkhead = Bulkhead(1, queue=5)
    policy = Policy(hedge=Hedge(after=0.3), bulkhead=bulkhead)

    async def later():
        while not bulkhead.in_flight:
            await loop.sleep(0)
        return await policy.call(Attempts(loop, (0, "done")))

    holder = Policy(bulkhead=bulkhead)(Attempts(loop, (0.5, "held")))
    assert loop.run(lambda: loop.gather(holder, later)) == ["held", "done"]
    assert counts(policy) == (0, 0, 0)


def test_cancellation_ends_both_attempts(loop):
    bulkhead, attempts = Bulkhead(2), Attempts(loop, (600, None))
    assert loop.run(lambda: loop.cancel_after(0.3, hedged(bulkhead=bulkhead)(attempts)))
    assert (attempts.started, attempts.running, bulkhead.in_flight) == (2, 0, 0)


def test_deadline_ends_both_attempts(loop):
    attempts = Attempts(loop, (600, None))
    with pytest.raises(TimeoutError) as raised:
        loop.run(hedged(deadline=0.3)(attempts))
    assert (retry_info(raised.value).reason, attempts.running) == ("deadline", 0)


def test_inner_give_up_is_seen_from_a_hedged_attempt(loop):
    inner = Flaky(OSError)
    with pytest.raises(OSError):
        loop.run(Policy(hedge=Hedge(after=600))(Policy(delay=0)(inner.awaited)))
    assert inner.calls == 4


def test_delay_is_learnt(loop):
    policy = Policy(hedge=Hedge())

    async def main():
        for _ in range(100):
            await policy.call(Attempts(loop, (0.001, None)))
        return await policy.call(Attempts(loop, (30, "slow"), (0, "copy")))

    assert loop.run(main) == "copy"


def test_hedges_reach_telemetry(loop):
    reader = InMemoryMetricReader()
    stop = relance.otel.instrument(MeterProvider([reader]))
    loop.run(hedged()(Attempts(loop, (600, None), (0, None))))
    stop()
    [metric] = reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
    found = {it.attributes["relance.hedge"]: it.value for it in metric.data.data_points}
    assert (metric.name, found) == ("relance.hedges", {"sent": 1, "won": 1})


SLOW_THEN_QUICK = ("hang", {"size": 200_000})


@pytest.mark.parametrize("ours", [relance.httpx, relance.httpx2], ids=["httpx", "httpx2"])
@pytest.mark.parametrize("http2", [False, True], ids=["http1", "http2"])
def test_winners_stream_is_readable_and_the_loser_is_closed(server, loop, ours, http2):
    script, policy = server.script(*SLOW_THEN_QUICK), Policy(hedge=Hedge(after=0.3))

    async def main():
        async with ours.AsyncClient(retry=policy, http1=not http2, http2=http2) as client:
            async with client.stream("GET", script.url) as response:
                assert len(await response.aread()) == 200_000
            await client.get(script.url + "/healthy")
            eventually(lambda: script.record()["open_requests"] == 0)

    loop.run(main)
    assert counts(policy)[:2] == (1, 1)


def test_aiohttp_hedges_a_body_of_bytes_and_closes_the_loser(server):
    script, policy = server.script(*SLOW_THEN_QUICK), Policy(hedge=Hedge(after=0.3))

    async def main():
        async with relance.aiohttp.ClientSession(retry=policy) as session:
            async with session.put(script.url, data=b"body") as response:
                assert len(await response.read()) == 200_000
            assert not session.connector._acquired

    asyncio.run(main())
    assert [request["body"] for request in script.requests()] == ["body"] * 2


@pytest.mark.parametrize("statuses", [(200, 200), (503, 200), (200, 503)])
def test_on_a_tie_one_response_is_returned_and_the_other_closed(loop, statuses):
    responses, waiting = [], []

    async def answer(_):
        waiting.append(status := statuses[len(waiting)])
        while len(waiting) < 2:
            await loop.sleep(0)
        responses.append(httpx.Response(status, stream=httpx.ByteStream(b"body")))
        return responses[-1]

    async def main():
        transport = relance.httpx.Transport(httpx.MockTransport(answer), retry=hedged())
        return await transport.handle_async_request(httpx.Request("GET", "http://localhost"))

    winner = loop.run(main)
    assert winner.status_code == 200
    assert [it.is_closed for it in responses] == [it is not winner for it in responses]


@pytest.mark.parametrize("kind", ["post", "key", "own key", "stream", "file"])
def test_request_that_must_not_be_doubled_is_not_hedged(server, tmp_path, kind):
    script, policy = server.script({"delay_ms": 150}), hedged()
    (tmp_path / "file").write_bytes(b"body")

    async def chunks():
        yield b"body"

    async def main():
        client = relance.httpx.AsyncClient(retry=policy, idempotency_key=kind == "own key")
        with (tmp_path / "file").open("rb") as file:
            options = {
                "key": {"headers": {"idempotency-key": "1"}},
                "stream": {"content": chunks()},
                "file": {"files": {"part": file}},
            }.get(kind, {})
            async with client:
                await client.request("POST" if kind == "post" else "PUT", script.url, **options)

    asyncio.run(main())
    assert (len(script.requests()), counts(policy)) == (1, (0, 0, 0))
