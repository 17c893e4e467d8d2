"""A call never makes another fail or hang: one client, shared, against errors with every body."""

import asyncio
import contextlib
import contextvars
import functools
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import httpx
import pytest
import requests

import relance.aiohttp
import relance.httpx
import relance.httpx2
import relance.requests
from helpers import Asyncio, eventually
from relance import Budget, Bulkhead, Policy

WORKERS, CALLS = 6, 25
HTTP2 = {"http1": False, "http2": True}
STALLED = {"status": 503, "fault": "stall", "size": 2000}
libraries = pytest.mark.parametrize(
    "ours", [relance.httpx, relance.httpx2], ids=["httpx", "httpx2"]
)
versions = pytest.mark.parametrize("version", [{}, HTTP2], ids=["http1", "http2"])


class Soak:
    def __init__(self, server):
        self.script = server.script(soak=7)
        self.bulkhead, self.budget = Bulkhead(WORKERS), Budget(capacity=1000)
        self.policy = Policy(
            attempts=30, delay=0.002, max_delay=0.01, bulkhead=self.bulkhead, budget=self.budget
        )
        self.threads = threading.active_count()

    def calls(self, worker):
        """The method and the URL of each, and when to cancel it, if at all."""
        draw = random.Random(worker)
        for _ in range(CALLS):
            if draw.random() < 0.4:
                yield "POST", self.script.url + "/healthy", None
            else:
                yield "GET", self.script.url, draw.choice([None, draw.uniform(0, 0.03)])

    def in_threads(self, client):
        def work(worker):
            return {
                client.request(method, url).status_code for method, url, _ in self.calls(worker)
            }

        with ThreadPoolExecutor(WORKERS) as pool:
            assert list(pool.map(work, range(WORKERS))) == [{200}] * WORKERS

    async def in_tasks(self, loop, status_of):
        async def work(worker):
            for method, url, patience in self.calls(worker):

                async def call(method=method, url=url):
                    assert await status_of(method, url) == 200

                await (call() if patience is None else loop.cancel_after(patience, call))

        workers = [lambda worker=worker: work(worker) for worker in range(WORKERS)]
        assert await loop.gather(*workers) == [None] * WORKERS
        if loop is Asyncio:
            await asyncio.sleep(0.01)
            assert len(asyncio.all_tasks()) == 1

    def check_at_rest(self):
        assert self.policy.stats().retries > 10
        assert (self.bulkhead.in_flight, threading.active_count()) == (0, self.threads)
        eventually(lambda: self.script.record()["open_requests"] == 0)


def busy(client):
    pool = client._transport._pool
    return [
        it for it in pool.connections if not it.is_idle() and not it.is_closed()
    ] + pool._requests


@pytest.fixture
def soak(server, caplog):
    caplog.set_level("ERROR", "relance")
    soak = Soak(server)
    yield soak
    eventually(lambda: soak.script.record()["open_sockets"] == 0)


@libraries
@versions
def test_threads_share_an_httpx_client(soak, request, ours, version):
    if version:
        # httpcore does not lock its HTTP/2 state, so it holds only if threads switch at I/O.
        if not getattr(sys, "_is_gil_enabled", lambda: True)():
            pytest.skip("httpcore's HTTP/2 needs the GIL")
        request.addfinalizer(functools.partial(sys.setswitchinterval, sys.getswitchinterval()))
        sys.setswitchinterval(10)
    with ours.Client(retry=soak.policy, timeout=30, **version) as client:
        client.get(soak.script.url + "/healthy")
        soak.in_threads(client)
        soak.check_at_rest()
        assert busy(client) == []


def test_threads_share_a_requests_session(soak):
    with relance.requests.Session(retry=soak.policy) as session:
        session.mount("http://", requests.adapters.HTTPAdapter(1, WORKERS, pool_block=True))
        soak.in_threads(session)
        soak.check_at_rest()
        pools = session.adapters["http://"].poolmanager.pools
        assert [pools[key].pool.qsize() for key in list(pools.keys())] == [WORKERS]


@libraries
@versions
def test_tasks_share_an_httpx_client(soak, loop, ours, version):
    async def main():
        async def status_of(method, url):
            return (await client.request(method, url)).status_code

        async with ours.AsyncClient(retry=soak.policy, timeout=30, **version) as client:
            await status_of("GET", soak.script.url + "/healthy")
            await soak.in_tasks(loop, status_of)
            await status_of("GET", soak.script.url + "/healthy")
            soak.check_at_rest()
            assert busy(client) == []
        if loop is Asyncio:
            assert all(it.cancelled() for it in asyncio.get_running_loop()._scheduled)

    loop.run(main)


def test_tasks_share_an_aiohttp_session(soak):
    async def main():
        async def status_of(method, url):
            async with session.request(method, url) as response:
                await response.read()
                return response.status

        async with relance.aiohttp.ClientSession(retry=soak.policy) as session:
            await soak.in_tasks(Asyncio, status_of)
            soak.check_at_rest()
            assert not session.connector._acquired
        assert all(it.cancelled() for it in asyncio.get_running_loop()._scheduled)

    asyncio.run(main())


@libraries
def test_stalled_bodies_use_up_neither_the_streams_nor_the_window_of_http2(server, ours):
    script = server.script({"status": 503, "size": 4_000_000, "times": 12}, STALLED, 200)
    policy = Policy(attempts=14, delay=0, budget=None)
    with ours.Client(retry=policy, timeout=20, **HTTP2) as client:
        assert client.get(script.url).status_code == 200
        eventually(lambda: script.record()["open_requests"] == 0)
    assert script.record()["connections"] == 1


@libraries
def test_stalled_body_is_not_held_up_by_a_slow_stream_nor_fails_it(server, ours):
    def start_the_slow_one(event, _):
        if event == "http2.receive_response_body.started" and not slow:
            slow.append(pool.submit(contextvars.copy_context().run, client.post, script.url))
            eventually(lambda: len(script.requests()) == 2)

    script, slow = server.script(STALLED, {"delay_ms": 3000}, 200), []
    client = ours.Client(retry=Policy(delay=0), timeout=None, **HTTP2)
    with client, ThreadPoolExecutor(1) as pool:
        response = client.get(script.url, extensions={"trace": start_the_slow_one})
        assert response.status_code == slow[0].result().status_code == 200
    _, post, retried = script.requests()
    assert retried["at_ms"] - post["at_ms"] < 3000


@libraries
def test_attempt_that_runs_out_of_time_fails_no_other_stream(server, ours):
    script = server.script(200, "hang", {"delay_ms": 1500})
    client = ours.Client(retry=Policy(attempts=1, attempt_timeout=60), timeout=None, **HTTP2)

    def impatient():
        with client.override(attempt_timeout=1):
            client.get(script.url)

    with client, ThreadPoolExecutor(1) as pool:
        client.get(script.url)
        timed_out = pool.submit(impatient)
        eventually(lambda: len(script.requests()) == 2)
        assert client.post(script.url).status_code == 200
        assert type(timed_out.exception()).__name__ == "ReadTimeout"


def test_waiting_calls_hold_up_no_other_over_http2(server, loop):
    script = server.script({"status": 503, "size": 300_000, "headers": {"retry-after": "50"}})
    waiting = []

    async def main():
        async def unrelated():
            while len(waiting) < 30:
                await loop.sleep(0.01)
            statuses.append((await client.get(script.url + "/healthy")).status_code)

        async def wait():
            with contextlib.suppress(KeyError):
                await client.get(script.url)

        async def until_answered(event):
            waiting.append(event)
            while not statuses:
                await loop.sleep(0.01)
            raise KeyError

        statuses = []
        policy = Policy(on_retry=until_answered, budget=None)
        async with relance.httpx.AsyncClient(retry=policy, timeout=30, **HTTP2) as client:
            assert await loop.gather(unrelated, *[wait] * 30) == [None] * 31
        return statuses

    assert loop.run(main) == [200]


@pytest.mark.parametrize("hook", ["on_retry", "on_give_up"])
def test_hook_can_use_the_same_client_with_a_pool_of_one(server, hook):
    script, seen = server.script({"status": 503, "size": 500_000}), []
    healthy = script.url + "/healthy"
    policy = Policy(attempts=2, delay=0, **{hook: lambda _: seen.append(ask())})

    with relance.httpx.Client(retry=policy, limits=httpx.Limits(max_connections=1)) as client:
        ask = lambda: client.get(healthy).status_code  # noqa: E731
        client.get(script.url)
    with requests.Session() as client:
        client.mount(
            "http://", relance.requests.Adapter(retry=policy, pool_maxsize=1, pool_block=True)
        )
        client.get(script.url)

    async def main():
        async def ask_async(_):
            async with session.get(healthy) as response:
                seen.append(response.status)

        own, connector = policy.replace(**{hook: ask_async}), aiohttp.TCPConnector(limit=1)
        async with relance.aiohttp.ClientSession(retry=own, connector=connector) as session:
            assert len(await (await session.get(script.url)).read()) == 500_000

    asyncio.run(main())
    assert seen == [200] * 3
