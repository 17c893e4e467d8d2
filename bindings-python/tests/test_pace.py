"""Calls that wait in line: at a rate limit, at a bulkhead, and after a 429."""

import asyncio
import multiprocessing
import os
import pickle
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor

import pytest
import trio
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

import relance.aiohttp
import relance.httpx
import relance.otel
import relance.requests
from helpers import Flaky, eventually
from relance import Budget, Bulkhead, BulkheadFull, Policy, RateLimit, RateLimited, retry_info
from relance._native import now


async def stamp():
    return now()


def most_in_a_window(times, window):
    return max(sum(start <= it < start + window for it in times) for start in times)


@pytest.mark.parametrize(
    ("make", "word"),
    [
        (lambda: RateLimit(0), "limit"),
        (lambda: RateLimit("100"), "limit"),
        (lambda: RateLimit(10, per=0), "per"),
        (lambda: RateLimit(10, burst=-1), "burst"),
        (lambda: RateLimit(10, queue=-1), "queue"),
        (lambda: RateLimit(10, cost=3), "cost"),
        (lambda: Bulkhead(1, queue=1.5), "queue"),
        (lambda: Policy(rate_limit=100), "rate_limit"),
        (lambda: Policy(rate_limit=[RateLimit() for _ in range(100)]), "8.*100"),
        (lambda: Policy(rate_limit=RateLimit(10, cost=lambda: -1)).call(int), "cost.*-1"),
        (lambda: Policy(rate_limit=RateLimit(10, cost=lambda: "3")).call(int), "cost.*'3'"),
    ],
)
def test_bad_setting_is_refused_by_name(make, word):
    with pytest.raises((TypeError, ValueError), match=word):
        make()


def test_no_window_holds_more_than_the_quota_plus_one_even_after_idleness(virtual_time):
    turn, times = Policy(rate_limit=RateLimit(10, per=60))(now), []
    for _ in range(3):
        times += [turn() for _ in range(25)]
        virtual_time.advance(3600)
    assert 10 <= most_in_a_window(times, 60) <= 11


def test_tasks_take_their_turns_in_order_under_virtual_time(virtual_time, loop):
    limit = RateLimit(2, per=10)
    policy = Policy(rate_limit=limit)
    times = sorted(loop.run(lambda: loop.gather(*[policy(stamp)] * 20)))
    assert most_in_a_window(times, 10) <= 3
    assert times[-1] - times[0] < 150
    assert (limit.rate, limit.waiting) == (0.2, 0)
    assert policy.stats().queued > 900


def test_blocks_and_generators_take_turns_too(virtual_time):
    policy, started = Policy(rate_limit=RateLimit(1, per=5)), now()

    @policy
    def rows():
        yield 1

    for _ in range(2):
        assert list(rows()) == [1]
        for attempt in policy:
            with attempt:
                pass
    assert now() - started >= 14.9


def test_heavy_call_is_not_starved_by_light_ones(virtual_time):
    order = []

    @Policy(rate_limit=[RateLimit(1000), RateLimit(100, per=10, cost=lambda size: size)])
    async def send(size):
        order.append(size)

    async def main():
        await asyncio.gather(*(send(size=size) for size in [1, 1, 90, *[1] * 10]))

    asyncio.run(main())
    assert order.index(90) == 2


@pytest.mark.parametrize(
    ("options", "limit"),
    [({"deadline": 60}, {}), ({}, {"queue": 0})],
    ids=["deadline", "queue"],
)
def test_call_that_cannot_have_a_turn_is_refused_at_once(options, limit):
    policy = Policy(rate_limit=RateLimit(1, per=3600, **limit), **options)
    policy.call(int)
    with pytest.raises(RateLimited) as raised:
        policy.call(pytest.fail)
    assert (retry_info(raised.value).attempts, retry_info(raised.value).reason) == (
        0,
        "rate_limited",
    )


def test_cost_that_can_never_fit_is_refused():
    with pytest.raises(RateLimited):
        Policy(rate_limit=RateLimit(10, cost=int)).call(str, 11)


def test_cancelled_waiter_gives_its_turn_back(loop):
    limit = RateLimit(1, per=3600)
    turn = Policy(rate_limit=limit, deadline=5400)(stamp)

    async def main():
        await turn()
        # Had the first kept its turn, that of the second would come after its deadline.
        return [await loop.cancel_after(0.01, turn) for _ in range(2)]

    assert (loop.run(main), limit.waiting) == ([True, True], 0)


def test_event_ends_a_wait_in_line():
    stop, limit = threading.Event(), RateLimit(1, per=3600)
    policy = Policy(rate_limit=limit, cancel=stop)
    policy.call(int)
    threading.Timer(0.02, stop.set).start()
    with pytest.raises(CancelledError):
        policy.call(int)
    assert limit.waiting == 0


def test_waiters_need_no_timer_each():
    limit = RateLimit(1, per=3600)
    turn = Policy(rate_limit=limit)(stamp)

    async def main():
        tasks = [asyncio.ensure_future(turn()) for _ in range(10_001)]
        await asyncio.sleep(0.01)
        timers = [it for it in asyncio.get_running_loop()._scheduled if not it.cancelled()]
        return limit.waiting, len(timers) < 200, tasks[0].done()

    assert asyncio.run(main()) == (10_000, True, True)
    assert limit.waiting == 0


def in_threads_and_loops(blocking, awaited, count):
    async def on_asyncio():
        await asyncio.gather(*(awaited() for _ in range(count)))

    async def on_trio():
        async with trio.open_nursery() as nursery:
            for _ in range(count):
                nursery.start_soon(awaited)

    runs = (
        [lambda: asyncio.run(on_asyncio())] * 2 + [lambda: trio.run(on_trio)] + [blocking] * count
    )
    with ThreadPoolExecutor(len(runs)) as pool:
        for done in [pool.submit(run) for run in runs]:
            done.result(60)


def test_one_rate_limit_serves_threads_and_several_loops():
    policy, started = Policy(rate_limit=RateLimit(100)), time.monotonic()
    in_threads_and_loops(policy(now), policy(stamp), 10)
    assert policy.stats().calls == 40
    assert time.monotonic() - started >= 0.38


def test_one_bulkhead_serves_threads_and_several_loops():
    bulkhead, inside, crowds = Bulkhead(2, queue=100), [], []
    policy = Policy(bulkhead=bulkhead)

    def work():
        inside.append(None)
        time.sleep(0.002)
        crowds.append(len(inside))
        inside.pop()

    async def awaited():
        work()

    in_threads_and_loops(policy(work), policy(awaited), 10)
    assert (len(crowds), bulkhead.in_flight, bulkhead.waiting) == (40, 0, 0)
    assert max(crowds) <= 2


def test_full_queue_refuses_and_waiting_uses_none_of_the_attempts_time(loop):
    @Policy(bulkhead=Bulkhead(1, queue=6), attempts=1, attempt_timeout=0.5)
    async def work():
        await loop.sleep(0.1)

    ended = loop.run(lambda: loop.gather(*[work] * 9))
    assert (ended.count(None), sum(isinstance(it, BulkheadFull) for it in ended)) == (7, 2)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork()")
def test_forked_child_inherits_no_waiter():
    limit, bulkhead, leave = RateLimit(1, per=3600), Bulkhead(1, queue=5), threading.Event()
    context = multiprocessing.get_context("fork")
    with ThreadPoolExecutor(4) as pool:
        for _ in range(2):
            pool.submit(Policy(rate_limit=limit, cancel=leave).call, int)
            pool.submit(Policy(bulkhead=bulkhead).call, leave.wait)
        try:
            eventually(lambda: limit.waiting == bulkhead.waiting == 1)
            child = context.Process(
                target=lambda: os._exit(limit.waiting + Policy(bulkhead=bulkhead).call(int))
            )
            child.start()
            child.join()
        finally:
            leave.set()
    assert child.exitcode == 0


def test_rate_limit_survives_pickling():
    policy = Policy(rate_limit=[RateLimit(5, per=2, cost=len)], bulkhead=Bulkhead(1, queue=2))
    assert pickle.loads(pickle.dumps(policy)) == policy


def test_time_in_line_and_the_rate_reach_events_and_telemetry(virtual_time):
    reader, events = InMemoryMetricReader(), []
    policy = Policy(rate_limit=RateLimit(1, per=4), on_event=events.append)
    stop = relance.otel.instrument(MeterProvider([reader]))
    policy.call(Flaky(1))
    policy.call(Flaky(1))
    stop()
    [event] = events
    assert (event.kind, event.rate, event.delay) == ("queued", 0.25, event.queued)
    assert 3 < event.queued == pytest.approx(policy.stats().queued)
    metrics = reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
    points = {metric.name: metric.data.data_points[0] for metric in metrics}
    assert points["relance.rate"].value == 0.25
    assert points["relance.queue.duration"].sum == pytest.approx(event.queued)


def in_threads(make):
    def batch(url, policy, count):
        with make(retry=policy) as client, ThreadPoolExecutor(10) as pool:
            return list(pool.map(lambda _: client.post(url).status_code, range(count)))

    return batch


def in_aiohttp(url, policy, count):
    async def main():
        async def one():
            async with session.post(url) as response:
                return response.status

        async with relance.aiohttp.ClientSession(retry=policy) as session:
            return await asyncio.gather(*(one() for _ in range(count)))

    return asyncio.run(main())


def in_trio(url, policy, count):
    async def main():
        async def one():
            statuses.append((await client.post(url)).status_code)

        async with (
            relance.httpx.AsyncClient(retry=policy) as client,
            trio.open_nursery() as nursery,
        ):
            for _ in range(count):
                nursery.start_soon(one)

    statuses = []
    trio.run(main)
    return statuses


batches = pytest.mark.parametrize(
    "batch",
    [in_threads(relance.httpx.Client), in_threads(relance.requests.Session), in_aiohttp, in_trio],
    ids=["httpx", "requests", "aiohttp", "trio"],
)


def limited(server, **fields):
    return server.script(
        brief=True, limits=[{"kind": "bucket", "limit": 20, "per_ms": 500, **fields}]
    )


@batches
def test_stated_quota_draws_almost_no_429(server, batch):
    script = limited(server)
    assert batch(script.url, Policy(rate_limit=RateLimit(38), idempotent=True), 50) == [200] * 50
    assert script.record()["refused"] <= 2


@batches
def test_batch_that_was_told_nothing_finishes(server, batch):
    script, policy = limited(server, burst=5), Policy(idempotent=True, budget=Budget())
    assert batch(script.url, policy, 50).count(200) >= 49
    assert script.record()["arrivals"] < 50 * 3


@pytest.mark.parametrize("headers", ["ietf", "x_ratelimit", "openai", "anthropic"])
def test_quota_in_the_headers_of_successes_is_kept_to(server, headers):
    kind = "bucket" if headers in ("openai", "anthropic") else "fixed"
    # Resets in whole seconds say too little about a smaller quota or a shorter window.
    script = server.script(limits=[{"kind": kind, "limit": 40, "per_ms": 3000, "headers": headers}])
    with relance.requests.Session(retry=Policy(rate_limit=RateLimit())) as session:
        assert {session.get(script.url).status_code for _ in range(75)} == {200}
    assert script.record()["refused"] == 0


def test_cost_gets_the_request_once(server, virtual_time):
    seen = []
    limit = RateLimit(
        100, cost=lambda request: seen.append(request.content) or len(request.content)
    )
    with relance.httpx.Client(retry=Policy(rate_limit=limit)) as client:
        client.put(server.script(503, 200).url, content=b"four")
    assert seen == [b"four"]


def test_one_credentials_pause_holds_up_neither_a_first_attempt_nor_anothers_retry(server):
    paused = {"status": 429, "headers": {"retry-after": "50"}}
    script = server.script(paused, 200, 429, 200)

    async def main():
        async def get(key):
            return (await client.get(script.url, headers={"authorization": key})).status_code

        policy = Policy(delay=0.001, budget=Budget())
        async with relance.httpx.AsyncClient(retry=policy) as client, asyncio.timeout(30):
            waiting = asyncio.ensure_future(get("one"))
            while not script.record()["arrivals"]:
                await asyncio.sleep(0.01)
            await asyncio.sleep(0.05)
            statuses = [await get("one"), await get("other")]
            waiting.cancel()
            return statuses

    assert asyncio.run(main()) == [200, 200]


def test_first_call_lost_to_a_rate_limit_logs_the_fix(server, virtual_time, caplog):
    with relance.httpx.Client(retry=Policy(budget=Budget())) as client:
        url = server.script(429).url
        assert [client.get(url).status_code for _ in range(3)] == [429] * 3
    assert sum("rate_limit=relance.RateLimit()" in it for it in caplog.messages) == 1
