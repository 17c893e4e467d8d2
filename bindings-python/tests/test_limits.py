import contextlib
import dataclasses
import time
import traceback

import pytest

import relance
from helpers import Flaky
from relance import GaveUp, Policy, TryAgain, retry, retry_info


def test_giving_up_raises_the_original_error_with_one_note(virtual_time):
    error = ConnectionError("down")

    @retry(jitter="none")
    def load():
        raise error

    for _ in range(2):
        with pytest.raises(ConnectionError) as raised:
            load()
    assert raised.value is error
    assert error.__context__ is None
    assert traceback.extract_tb(error.__traceback__)[-1].name == "load"
    assert error.__notes__ == ["relance gave up after 4 attempts and 3.5 s of waiting: attempts"]
    info = retry_info(error)
    assert (info.attempts, info.waited, info.reason) == (4, 3.5, "attempts")


def test_no_sleep_follows_the_last_attempt(virtual_time):
    with pytest.raises(OSError):
        Policy(jitter="none").call(Flaky(OSError))
    assert virtual_time.sleeps == [0.5, 1, 2]


def test_error_that_was_never_retried_gets_no_note():
    with pytest.raises(NameError) as raised:
        Policy().call(Flaky(NameError))
    assert not hasattr(raised.value, "__notes__")
    assert retry_info(raised.value).reason == "permanent"


def test_frozen_error_comes_back(virtual_time):
    @dataclasses.dataclass(frozen=True)
    class Frozen(Exception):
        code: int

    with pytest.raises(Frozen) as raised:
        Policy().call(Flaky(Frozen(1)))
    assert retry_info(raised.value).attempts == 4


@pytest.mark.parametrize("value", [None, 3, ValueError(), object()])
def test_what_never_failed_has_no_info(value):
    assert retry_info(value) is None


@pytest.mark.parametrize("error", [NameError, TryAgain, TryAgain(after=1)])
def test_nothing_lifts_the_limit(virtual_time, error):
    flaky = Flaky(error)
    with pytest.raises((NameError, TryAgain)):
        Policy(on=lambda _: True).call(flaky)
    assert flaky.calls == 4


def test_try_again_is_obeyed_under_any_rule_and_adds_its_hint(virtual_time):
    assert Policy(on=KeyError, jitter="none").call(Flaky(TryAgain(2), TryAgain(9), 1)) == 1
    assert virtual_time.sleeps == [2.5, 10]


def test_long_hint_ends_the_call_and_is_exposed(virtual_time):
    with pytest.raises(TryAgain) as raised:
        Policy().call(Flaky(TryAgain(after=3600)))
    info = retry_info(raised.value)
    assert (info.reason, info.retry_after) == ("retry_after_too_long", 3600)
    assert virtual_time.sleeps == []


@pytest.mark.parametrize("after", ["2", -1, float("nan")])
def test_bad_hint_is_refused(after):
    with pytest.raises((TypeError, ValueError), match="after"):
        TryAgain(after=after)


def test_deadline_includes_time_spent_in_attempts(virtual_time):
    flaky = Flaky(OSError)

    @retry(attempts=100, deadline=100, delay=1, backoff="constant", jitter="none")
    def slow():
        virtual_time.advance(40)
        flaky()

    with pytest.raises(OSError) as raised:
        slow()
    assert (flaky.calls, retry_info(raised.value).reason) == (3, "deadline")


def test_no_attempt_starts_after_a_hook_has_used_up_the_deadline(virtual_time):
    flaky = Flaky(OSError)
    with pytest.raises(OSError) as raised:
        Policy(deadline=100, on_retry=lambda _: virtual_time.advance(200)).call(flaky)
    assert (flaky.calls, retry_info(raised.value).reason) == (1, "deadline")


def test_wall_clock_does_not_move_the_deadline(virtual_time, monkeypatch):
    def jump(_):
        monkeypatch.setattr(time, "time", lambda: 4e9)
        monkeypatch.setattr(time, "time_ns", lambda: 4 * 10**18)

    assert Policy(deadline=100, on_retry=jump).call(Flaky(OSError, OSError, 1)) == 1


def test_failure_after_hours_is_retried_without_a_deadline(virtual_time):
    flaky = Flaky(OSError, OSError, "done")

    def slow():
        virtual_time.advance(5 * 3600)
        return flaky()

    assert Policy().call(slow) == "done"


def test_sleep_is_real():
    started = time.monotonic()
    Policy(delay=0.05, jitter="none").call(Flaky(OSError, None))
    assert time.monotonic() - started >= 0.05


def test_three_nested_policies_make_four_calls(virtual_time):
    flaky = Flaky(ConnectionError)
    with pytest.raises(ConnectionError) as raised:
        retry(retry(retry(flaky)))()
    assert flaky.calls == retry_info(raised.value).attempts == 4
    assert len(raised.value.__notes__) == 1


def test_wrapping_the_inner_error_does_not_multiply(virtual_time):
    flaky = Flaky(ConnectionError)

    @retry
    def outer():
        try:
            Policy().call(flaky)
        except ConnectionError as error:
            raise RuntimeError("no data") from error

    with pytest.raises(RuntimeError):
        outer()
    assert flaky.calls == 4


def test_outer_policy_retries_what_the_inner_one_did_not_match(virtual_time):
    flaky = Flaky(ConnectionError, "done")
    assert retry(retry(on=KeyError)(flaky))() == "done"


def test_own_rule_may_retry_what_an_inner_policy_gave_up_on(virtual_time):
    flaky = Flaky(ConnectionError)
    with pytest.raises(ConnectionError):
        retry(on=ConnectionError, attempts=2)(retry(flaky))()
    assert flaky.calls == 8


def test_error_object_raised_again_in_a_later_call_is_retried_afresh(virtual_time):
    flaky = Flaky(ConnectionError())
    for _ in range(2):
        with pytest.raises(ConnectionError):
            Policy().call(flaky)
    assert flaky.calls == 8


def test_polling_returns_the_first_accepted_result(virtual_time):
    assert Policy(until=bool).call(Flaky(0, OSError, 0, 7)) == 7


def test_polling_that_runs_out_raises(virtual_time):
    with pytest.raises(GaveUp) as raised:
        Policy(until=lambda job: job == "done").call(Flaky("pending"))
    assert raised.value.result == "pending"
    assert retry_info(raised.value).attempts == 4


def test_coroutine_from_until_is_not_taken_for_a_yes():
    with (
        contextlib.closing(Flaky(False).awaited()) as answer,
        pytest.raises(TypeError, match="until"),
    ):
        Policy(until=lambda _: answer).call(int)


def test_polling_with_a_deadline_has_no_attempt_limit(virtual_time):
    assert Policy(until=bool, deadline=3600).call(Flaky(*[0] * 20, 1)) == 1


def test_attempt_timeout_cancels_an_async_attempt_and_grows(loop):
    durations = []

    @retry(attempts=3, delay=0, attempt_timeout=0.02, timeout_multiplier=3)
    async def hang():
        started = time.monotonic()
        try:
            await loop.sleep(60)
        finally:
            durations.append(time.monotonic() - started)

    with pytest.raises(TimeoutError):
        loop.run(hang)
    assert len(durations) == 3
    assert durations[2] >= 0.15


def test_deadline_cancels_an_async_attempt(loop):
    @retry(deadline=0.05, attempt_timeout=100)
    async def hang():
        await loop.sleep(60)

    with pytest.raises(TimeoutError) as raised:
        loop.run(hang)
    assert retry_info(raised.value).reason == "deadline"


def test_transient_leaves_out_unknown_errors(virtual_time):
    policy = Policy(on=relance.transient)
    assert policy.call(Flaky(ConnectionResetError, TimeoutError, 1)) == 1
    with pytest.raises(ValueError):
        policy.call(Flaky(ValueError, 1))
