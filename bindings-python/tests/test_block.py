import pytest

from helpers import Flaky
from relance import Bulkhead, Policy, retry_info

pytestmark = pytest.mark.usefixtures("virtual_time")


def test_block_is_repeated_until_it_succeeds():
    flaky, numbers = Flaky(OSError, OSError, "done"), []
    policy = Policy()
    for attempt in policy:
        with attempt:
            numbers.append(attempt.number)
            result = flaky()
    assert (result, numbers) == ("done", [1, 2, 3])
    assert (policy.stats().calls, policy.stats().retries) == (1, 2)


def test_block_that_runs_out_raises_the_last_error():
    with pytest.raises(OSError) as raised:
        for attempt in Policy():
            with attempt:
                raise OSError
    assert retry_info(raised.value).attempts == 4


def test_permanent_error_leaves_the_block_at_once():
    with pytest.raises(NameError):
        for attempt in Policy():
            with attempt:
                raise NameError
            pytest.fail("the error was swallowed")


def test_returning_from_a_block_frees_its_permit():
    bulkhead = Bulkhead(1)

    def load():
        for attempt in Policy(bulkhead=bulkhead):
            with attempt:
                return bulkhead.in_flight

    assert (load(), bulkhead.in_flight) == (1, 0)


def test_blocking_attempt_is_told_its_time_left():
    for attempt in Policy():
        with attempt:
            assert attempt.timeout is None
    for attempt in Policy(deadline=100, attempt_timeout=500):
        with attempt:
            assert 50 < attempt.timeout <= 100


def test_forgetting_with_is_an_error():
    with pytest.raises(RuntimeError, match="with attempt"):
        for _ in Policy():
            pass


@pytest.mark.parametrize("option", ["until", "fallback"])
def test_options_about_a_result_are_refused(option):
    with pytest.raises(TypeError, match=option):
        iter(Policy(**{option: bool}))


def test_async_block_times_out_and_awaits_its_hooks(loop):
    seen = []

    async def report(event):
        await loop.sleep(0)
        seen.append((event.attempt, event.reason))

    async def main():
        policy = Policy(attempts=2, attempt_timeout=0.01, on_retry=report, on_give_up=report)
        async for attempt in policy:
            with attempt:
                await loop.sleep(60)

    with pytest.raises(TimeoutError):
        loop.run(main)
    assert seen == [(1, None), (2, "attempts")]


def test_async_block_succeeds(loop):
    flaky = Flaky(OSError, "done")

    async def main():
        async for attempt in Policy():
            with attempt:
                result = await flaky.awaited()
        return result

    assert loop.run(main) == "done"
