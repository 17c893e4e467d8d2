"""An inner call stops an outer policy if it ran inside the outer's attempt, and only then."""

import asyncio
import contextlib
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import aiohttp
import httpx
import pytest

import relance.aiohttp
import relance.httpx
import relance.httpx2
import relance.requests
from helpers import Flaky
from relance import Policy, retry_info

QUICK = Policy(delay=0.001, budget=None)
BLOCKING = [relance.httpx.Client, relance.httpx2.Client, relance.requests.Session]
blocking = pytest.mark.parametrize("make", BLOCKING, ids=["httpx", "httpx2", "requests"])


class OwnError(Exception):
    pass


def attempts_of(function, policy=QUICK):
    runs = Flaky(None)
    with pytest.raises(Exception):  # noqa: B017
        policy.call(lambda: runs() or function())
    return runs.calls


def async_attempts_of(loop, function, policy=QUICK):
    runs = Flaky(None)

    @policy
    async def outer():
        runs()
        await function()

    with pytest.raises(Exception):  # noqa: B017
        loop.run(outer)
    return runs.calls


@pytest.mark.parametrize("producer", [lambda it: it, QUICK], ids=["plain", "retried"])
def test_callers_that_join_a_failing_future_keep_their_attempts(producer):
    async def main():
        joined = asyncio.Event()

        async def refresh():
            await joined.wait()
            raise ConnectionError

        flight, runs = None, Flaky(None)

        @QUICK.replace(attempts=1)
        async def leader():
            nonlocal flight
            flight = asyncio.ensure_future(producer(refresh)())
            await asyncio.shield(flight)

        @QUICK
        async def follower():
            runs()
            joined.set()
            await asyncio.shield(flight)

        await asyncio.gather(leader(), follower(), return_exceptions=True)
        return runs.calls

    assert asyncio.run(main()) == 4


def test_threads_that_raise_one_error_object_keep_their_attempts():
    down = ConnectionError()

    def raise_it():
        time.sleep(0)
        raise down.with_traceback(None)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: attempts_of(raise_it), range(200))) == {4}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork()")
def test_forked_child_keeps_its_attempts_on_an_error_that_its_parent_gave_up_on():
    down, context = Flaky(ConnectionError()), multiprocessing.get_context("fork")
    counted = context.Value("i", attempts_of(down) - 4)
    child = context.Process(target=lambda: setattr(counted, "value", attempts_of(down)))
    child.start()
    child.join()
    assert counted.value == 4


@QUICK
def always_fails():
    raise ConnectionError


def test_nesting_never_multiplies_in_threads():
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: attempts_of(always_fails), range(200))) == {1}


def test_inner_call_in_a_pool_does_not_multiply():
    processes = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    for pool in (ThreadPoolExecutor(1), processes):
        with pool:
            assert attempts_of(lambda pool=pool: pool.submit(always_fails).result()) == 1


def test_inner_call_in_an_event_loop_of_a_blocking_attempt_does_not_multiply(loop):
    async def main():
        await loop.gather(QUICK(Flaky(ConnectionError).awaited))
        raise OwnError

    assert attempts_of(lambda: loop.run(main)) == 1


@pytest.mark.checkout
def test_give_up_in_another_greenlet_is_no_concern_of_this_one():
    import greenlet

    def let_another_run():
        greenlet.greenlet(lambda: attempts_of(Flaky(ConnectionError))).switch()
        raise OwnError

    assert attempts_of(let_another_run) == 4


@pytest.mark.parametrize("own_error", [False, True])
def test_calls_in_child_tasks_all_count(loop, own_error):
    inner = Flaky(ConnectionError)

    async def fan_out():
        errors = await loop.gather(*[QUICK(inner.awaited)] * 10, QUICK(Flaky(1).awaited))
        raise OwnError if own_error else errors[0]

    assert (async_attempts_of(loop, fan_out), inner.calls) == (1, 40)


def test_calls_in_a_task_group_count():
    @QUICK
    async def outer():
        async with asyncio.TaskGroup() as group:
            group.create_task(QUICK(inner.awaited)())

    inner = Flaky(ConnectionError)
    with pytest.raises(ExceptionGroup):
        asyncio.run(outer())
    assert inner.calls == 4


def test_give_up_of_a_neighbouring_task_does_not_count(loop):
    runs, neighbour = Flaky(OwnError), Flaky(ConnectionError)

    @QUICK
    async def slow():
        while neighbour.calls < 4:
            await loop.sleep(0.001)
        runs()

    loop.run(lambda: loop.gather(slow, QUICK(neighbour.awaited)))
    assert runs.calls == 4


def test_task_that_outlives_its_attempt_loses_the_deadline():
    flaky = Flaky(ConnectionError, "done")

    async def main():
        ended = asyncio.Event()

        @Policy(delay=0.3, jitter="none")
        async def background():
            await ended.wait()
            await asyncio.sleep(0.3)
            return flaky()

        @Policy(deadline=0.25)
        async def start():
            return asyncio.ensure_future(background()), await asyncio.sleep(0)

        task, _ = await start()
        ended.set()
        return await task

    assert asyncio.run(main()) == "done"


def test_child_task_does_not_sleep_past_the_outer_deadline(loop):
    inner = Policy(delay=600, jitter="none")(Flaky(ConnectionError).awaited)
    [error] = loop.run(Policy(deadline=100)(lambda: loop.gather(inner)))
    assert retry_info(error).reason == "deadline"


@blocking
@pytest.mark.parametrize(("method", "arrivals"), [("GET", 4), ("POST", 1)])
def test_own_error_after_a_clients_give_up_stops_the_outer(server, make, method, arrivals):
    def call():
        client.request(method, script.url)
        client.get(script.url + "/healthy")
        raise OwnError

    script = server.script(503)
    with make(retry=QUICK) as client:
        assert attempts_of(call) == 1
    assert sum(it["path"] == "/" for it in script.requests()) == arrivals


def test_post_in_a_child_task_is_sent_once(server, loop):
    async def call():
        async with relance.httpx.AsyncClient(retry=QUICK) as client:
            await loop.gather(lambda: client.post(script.url))
        raise ConnectionError

    script = server.script(503)
    assert async_attempts_of(loop, call) == len(script.requests()) == 1


def test_unrelated_inner_failure_does_not_excuse_a_post(server):
    def call():
        with contextlib.suppress(ConnectionError):
            always_fails()
        httpx.post(script.url).raise_for_status()

    script = server.script(503)
    assert attempts_of(call) == len(script.requests()) == 1


@pytest.mark.checkout
@pytest.mark.parametrize("step", [503, "reset"])
def test_sdk_over_our_client_does_not_multiply_and_its_error_is_explained(server, step):
    import openai

    script = server.script(step)
    client = relance.httpx2.Client(retry=QUICK)
    sdk = openai.Client(api_key="none", base_url=script.url, max_retries=0, http_client=client)
    with sdk, pytest.raises(openai.APIError) as raised:
        QUICK.call(sdk.get, "/", cast_to=object)
    assert len(script.requests()) == retry_info(raised.value).attempts == 4


@blocking
def test_outer_policy_repeats_a_put_whose_body_it_makes_anew(server, make):
    def put():
        body = {"data" if make is relance.requests.Session else "content": iter([b"file"])}
        client.put(script.url, **body).raise_for_status()

    script = server.script(503, 503, 200)
    with make(retry=QUICK) as client:
        QUICK.call(put)
    assert [request["body"] for request in script.requests()] == ["file"] * 3


@blocking
@pytest.mark.parametrize("step", [503, "hang", {"fault": "stall", "size": 2000}], ids=str)
def test_blocking_client_keeps_to_the_deadline_around_it(server, make, step):
    script, started = server.script(step), time.monotonic()
    with make(retry=Policy(delay=30, jitter="none")) as client:
        get = lambda: client.get(script.url, timeout=30).raise_for_status()  # noqa: E731
        assert attempts_of(get, Policy(deadline=0.3)) == 1
    assert time.monotonic() - started < 15


@blocking
def test_deadline_covers_a_body_that_never_ends(server, make):
    with make(retry=Policy(deadline=0.1)) as client, pytest.raises(Exception, match="imed out"):
        client.get(server.script("endless").url)


def test_deadline_covers_a_body_that_an_async_client_buffers(server, loop):
    async def main():
        async with relance.httpx.AsyncClient(retry=Policy(deadline=0.3), timeout=None) as client:
            await client.get(server.script({"fault": "stall", "size": 2000}).url)

    with pytest.raises(httpx.ReadTimeout):
        loop.run(main)


@blocking
@pytest.mark.parametrize("step", ["hang", {"fault": "cut", "size": 2000}], ids=str)
def test_outer_policy_does_not_repeat_a_post_that_failed_in_flight(server, make, step):
    script, outer = server.script(step), QUICK.replace(attempt_timeout=0.5)
    with make(retry=QUICK) as client:
        assert attempts_of(lambda: client.post(script.url), outer) == 1


@pytest.mark.parametrize("in_child", [False, True])
@pytest.mark.parametrize(("method", "attempts"), [("POST", 1), ("GET", 2)])
def test_outer_time_limit_does_not_repeat_a_post_in_flight(
    server, loop, in_child, method, attempts
):
    async def call():
        send = lambda: client.request(method, script.url)  # noqa: E731
        await (loop.gather(send) if in_child else send())

    script, client = server.script("hang"), relance.httpx.AsyncClient(retry=QUICK)
    outer = QUICK.replace(attempts=2, attempt_timeout=0.3)
    assert async_attempts_of(loop, call, outer) == attempts


def test_timeout_of_the_users_own_around_a_post_in_a_child_task_does_not_repeat_it(server):
    @QUICK
    async def pay():
        async with relance.httpx.AsyncClient() as client:
            posting = asyncio.ensure_future(client.post(script.url))
            while not script.requests():
                await asyncio.sleep(0.01)
            posting.cancel()
            await asyncio.wait([posting])
        raise TimeoutError

    script = server.script("hang")
    with pytest.raises(TimeoutError):
        asyncio.run(pay())
    assert len(script.requests()) == 1


@pytest.mark.parametrize("key", [False, True])
@pytest.mark.parametrize("step", ["hang", {"fault": "cut", "size": 2000}], ids=str)
def test_outer_policy_does_not_repeat_aiohttps_post(server, step, key):
    @QUICK.replace(attempt_timeout=0.5)
    async def pay():
        async with relance.aiohttp.ClientSession(retry=QUICK, idempotency_key=key) as session:
            await asyncio.gather(asyncio.sleep(0.01), post(session))

    async def post(session):
        await (await session.post(script.url)).read()

    script = server.script(step, payments=True)
    with pytest.raises((TimeoutError, aiohttp.ClientError)):
        asyncio.run(pay())
    assert script.record()["charges"] == 1
