import asyncio
import concurrent.futures
import signal
import subprocess
import sys
import threading

import pytest

from helpers import Flaky
from relance import Breaker, Bulkhead, Policy, retry

EAGER = Policy(on=lambda _: True, delay=0, fallback=lambda _: "fallback")


@pytest.mark.parametrize(
    "error",
    [
        asyncio.CancelledError(),
        concurrent.futures.CancelledError(),
        KeyboardInterrupt(),
        SystemExit(),
        GeneratorExit(),
        BaseExceptionGroup("mixed", [OSError(), KeyboardInterrupt()]),
    ],
    ids=lambda error: type(error).__name__,
)
@pytest.mark.parametrize("policy", [EAGER, EAGER.replace(on=BaseException)])
def test_cancellation_escapes_under_any_rule(policy, error):
    flaky = Flaky(OSError, error)
    with pytest.raises(type(error)):
        policy.call(flaky)
    assert flaky.calls == 2


def test_cancelled_attempt_is_not_retried_and_frees_its_permits(loop):
    bulkhead, breaker, flaky = Bulkhead(1), Breaker(consecutive_failures=1), Flaky(None)

    @EAGER.replace(bulkhead=bulkhead, breaker=breaker)
    async def hang():
        flaky()
        await loop.sleep(60)

    assert loop.run(lambda: loop.cancel_after(0.01, hang))
    assert (flaky.calls, bulkhead.in_flight, breaker.state) == (1, 0, "closed")


def test_cancellation_ends_a_wait(loop):
    flaky = Flaky(OSError)
    waiting = EAGER.replace(delay=600, jitter="none")(flaky.awaited)
    assert loop.run(lambda: loop.cancel_after(0.01, waiting))
    assert flaky.calls == 1


def test_cancellation_that_cleanup_turns_into_an_error_is_not_retried(loop):
    flaky = Flaky(ConnectionError)

    @EAGER
    async def hang():
        try:
            await loop.sleep(60)
        finally:
            flaky()

    with pytest.raises(ConnectionError):
        loop.run(lambda: loop.cancel_after(0.01, hang))
    assert flaky.calls == 1


def test_cancellation_that_a_task_groups_cleanup_replaces_is_not_retried():
    flaky = Flaky(ConnectionError)

    async def child():
        try:
            await asyncio.sleep(60)
        finally:
            flaky()

    @EAGER
    async def parent():
        async with asyncio.TaskGroup() as group:
            group.create_task(child())

    async def main():
        async with asyncio.timeout(0.05):
            await parent()

    with pytest.raises(ExceptionGroup):
        asyncio.run(main())
    assert flaky.calls == 1


def test_interrupt_that_cleanup_turns_into_an_error_is_not_retried():
    flaky = Flaky(ConnectionError)

    def interrupted():
        try:
            raise KeyboardInterrupt
        finally:
            flaky()

    with pytest.raises(ConnectionError):
        EAGER.call(interrupted)
    assert flaky.calls == 1


def test_cleanup_of_a_cancelled_task_may_itself_retry():
    results = []

    async def worker():
        try:
            await asyncio.sleep(60)
        finally:
            results.append(await Policy(delay=0).call(Flaky(OSError, OSError, "saved").awaited))

    async def main():
        async with asyncio.timeout(0.01):
            await worker()

    with pytest.raises(TimeoutError):
        asyncio.run(main())
    assert results == ["saved"]


def test_timeout_inside_the_function_is_retried():
    flaky = Flaky(60, 0)

    @retry(delay=0)
    async def limited():
        async with asyncio.timeout(0.01):
            if seconds := flaky():
                await asyncio.sleep(seconds)

    asyncio.run(limited())
    assert flaky.calls == 2


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_interrupts_a_wait_during_which_other_threads_run():
    source = """
import relance, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
def announce(event):
    threading.Timer(0.05, lambda: print("waiting", flush=True)).start()
try:
    relance.Policy(delay=3600, jitter="none", on_retry=announce).call(lambda: 1 / 0)
except KeyboardInterrupt:
    print("interrupted")
"""
    with subprocess.Popen([sys.executable, "-c", source], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"waiting\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[0] == b"interrupted\n"
        finally:
            child.kill()


def test_interrupt_frees_a_slot_while_its_traceback_is_still_held():
    bulkhead = Bulkhead(1)
    policy = Policy(bulkhead=bulkhead)

    def before_the_with():
        for _attempt in policy:
            raise KeyboardInterrupt

    for run in (policy(Flaky(KeyboardInterrupt)), before_the_with):
        with pytest.raises(KeyboardInterrupt) as held:
            run()
        assert (bulkhead.in_flight, held.type) == (0, KeyboardInterrupt)


def test_event_ends_a_wait_and_keeps_the_last_error():
    stop, flaky = threading.Event(), Flaky(OSError)
    policy = EAGER.replace(
        delay=3600,
        jitter="none",
        cancel=stop,
        on_retry=lambda _: threading.Timer(0.02, stop.set).start(),
    )
    with pytest.raises(concurrent.futures.CancelledError) as raised:
        policy.call(flaky)
    assert isinstance(raised.value.__cause__, OSError)
    with pytest.raises(concurrent.futures.CancelledError):
        policy.call(flaky)
    assert flaky.calls == 1


def test_event_is_refused_on_an_async_function():
    with pytest.raises(TypeError, match="cancel"):
        retry(cancel=threading.Event())(Flaky().awaited)
