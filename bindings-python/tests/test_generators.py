import contextlib
import inspect

import pytest

from helpers import Flaky
from relance import Policy, retry, retry_info

pytestmark = pytest.mark.usefixtures("virtual_time")


def test_generator_is_retried_until_its_first_item_and_never_repeats_one():
    connect = Flaky(OSError, OSError, None)

    @retry
    def rows():
        connect()
        yield 1
        raise OSError

    assert inspect.isgeneratorfunction(rows)
    seen = []
    with pytest.raises(OSError):
        seen.extend(rows())
    assert (seen, connect.calls) == ([1], 3)


def test_failure_after_the_first_item_is_counted_logged_and_explained(loop, caplog):
    policy = Policy(fallback=lambda _: ["again"])

    @policy
    def rows():
        yield 1
        raise OSError

    @policy
    async def async_rows():
        yield 1
        raise OSError

    async def collect():
        return [row async for row in async_rows()]

    for run in (lambda: list(rows()), lambda: loop.run(collect)):
        with pytest.raises(OSError) as raised:
            run()
        assert retry_info(raised.value).reason == "body_not_replayable"
    assert policy.stats().give_ups["body_not_replayable"] == len(caplog.records) == 2


def test_send_throw_close_and_return_pass_through():
    log = []

    @retry
    def echo():
        try:
            log.append((yield "first"))
            try:
                yield "second"
            except KeyError:
                yield "caught"
            return "end"
        finally:
            log.append("closed")

    generator = echo()
    assert [next(generator), generator.send("sent")] == ["first", "second"]
    assert generator.throw(KeyError()) == "caught"
    with pytest.raises(StopIteration, match="end"):
        next(generator)
    generator = echo()
    next(generator)
    generator.close()
    assert log == ["sent", "closed", "closed"]


def test_empty_generator_keeps_its_return_value():
    @retry
    def nothing():
        return "end"
        yield

    with pytest.raises(StopIteration, match="end"):
        next(nothing())


def test_context_manager_retries_its_setup_only():
    connect = Flaky(OSError, "connection")

    @contextlib.contextmanager
    @retry
    def connected():
        yield connect()

    with pytest.raises(OSError), connected() as connection:
        raise OSError
    assert (connection, connect.calls) == ("connection", 2)


def test_retry_above_a_context_manager_retries_entering_it(loop):
    connect = Flaky(OSError, "first", OSError, "second")

    @retry
    @contextlib.contextmanager
    def connected():
        yield connect()

    @retry
    @contextlib.asynccontextmanager
    async def connected_async():
        yield connect()

    async def main():
        with connected() as first:
            async with connected_async() as second:
                return first, second

    assert loop.run(main) == ("first", "second")


def test_async_generator_is_retried_until_its_first_item(loop):
    connect, log = Flaky(OSError, None), []

    @retry(attempt_timeout=60)
    async def rows():
        connect()
        try:
            log.append((yield 1))
            try:
                yield 2
            except KeyError:
                yield 3
        finally:
            await loop.sleep(0)
            log.append("closed")

    async def main():
        generator = rows()
        seen = [await anext(generator), await generator.asend("sent")]
        seen.append(await generator.athrow(KeyError()))
        await generator.aclose()
        return seen, [row async for row in rows()]

    assert inspect.isasyncgenfunction(rows)
    assert loop.run(main) == ([1, 2, 3], [1, 2])
    assert log == ["sent", "closed", None, "closed"]


def test_fallback_gives_a_generators_items(loop):
    policy = Policy(fallback=lambda _: [1, 2])

    def rows():
        yield Flaky(OSError)()

    async def async_rows():
        yield Flaky(OSError)()

    async def collect():
        return [row async for row in policy.call(async_rows)]

    assert list(policy.call(rows)) == loop.run(collect) == [1, 2]


def test_until_is_refused_on_a_generator():
    def rows():
        yield

    with pytest.raises(TypeError, match="until"):
        retry(until=bool)(rows)
