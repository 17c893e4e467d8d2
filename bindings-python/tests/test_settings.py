import json
import math
from datetime import timedelta

import pytest

import relance
from helpers import ROOT, Flaky
from relance import Policy


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"attempts": 0}, ["attempts", "0", "1"]),
        ({"attempts": "3"}, ["attempts", "3"]),
        ({"attempts": 2.5}, ["attempts", "2.5"]),
        ({"attempts": True}, ["attempts", "True"]),
        ({"attempts": 10**400}, ["attempts"]),
        ({"attempts": math.inf, "delay": 0}, ["delay"]),
        ({"delay": math.nan}, ["delay", "nan"]),
        ({"delay": -1}, ["delay", "-1"]),
        ({"delay": timedelta(days=25)}, ["delay", "24 days"]),
        ({"multiplier": timedelta(seconds=2)}, ["multiplier"]),
        ({"atempts": 3}, ["atempts", "attempts"]),
        ({"retries": 3}, ["retries", "attempts"]),
        ({"on_rety": print}, ["on_rety", "on_retry"]),
        ({"on": "ValueError"}, ["on", "'ValueError'"]),
        ({"on": int}, ["on", "int"]),
        ({"on": ValueError()}, ["on", "ValueError"]),
        ({"on": ()}, ["on"]),
        ({"until": True}, ["until", "True"]),
        ({"fallback": 0}, ["fallback", "0"]),
        ({"idempotent": "yes"}, ["idempotent", "yes"]),
        ({"budget": 50}, ["budget", "Budget"]),
        ({"breaker": relance.Breaker}, ["breaker", "Breaker"]),
        ({"cancel": 1}, ["cancel", "threading.Event"]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_option_is_refused_when_the_policy_is_made(options, words):
    with pytest.raises((TypeError, ValueError)) as refusal:
        Policy(**options)
    for word in words:
        assert word in str(refusal.value)


def test_wrong_type_is_a_type_error_and_wrong_value_a_value_error():
    with pytest.raises(TypeError):
        Policy(attempts="3")
    with pytest.raises(ValueError, match="attempts"):
        Policy(attempts=0)


@pytest.mark.parametrize("argument", [ValueError, (KeyError, OSError), KeyError | OSError])
def test_positional_exception_is_refused_naming_on(argument):
    with pytest.raises(TypeError, match="on="):
        relance.retry(argument)


def test_doubling_is_exact():
    assert Policy(delay=0.05, jitter="none").schedule() == [0.05, 0.1, 0.2]


def test_timedelta_means_the_same_as_seconds():
    policy = Policy(delay=timedelta(milliseconds=50), deadline=timedelta(minutes=1))
    assert policy.to_dict() == Policy(delay=0.05, deadline=60).to_dict()


def test_growth_saturates_at_the_cap():
    delays = Policy(attempts=10_000, multiplier=1e300, jitter="none").schedule()
    assert delays[1:] == [30] * 9_998
    days = 24 * 86_400
    assert Policy(attempts=2, delay=days, jitter="none").schedule() == [days]


def test_calls_at_the_cap_draw_different_delays(virtual_time):
    policy = Policy(attempts=2, delay=30)
    for _ in range(200):
        policy.call(Flaky(OSError, None))
    assert len(set(virtual_time.sleeps)) > 190
    assert max(virtual_time.sleeps) <= 30


def test_schedule_is_what_a_seeded_call_sleeps(virtual_time):
    Policy(seed=7).call(Flaky(OSError, OSError, OSError, None))
    assert virtual_time.sleeps == Policy().schedule(seed=7)


def test_own_backoff_function_is_still_capped(virtual_time):
    policy = Policy(backoff=lambda attempt: timedelta(seconds=attempt * 4), max_delay=10)
    exact = policy.replace(jitter="none")
    exact.call(Flaky(OSError, OSError, OSError, None))
    assert virtual_time.sleeps == exact.schedule() == [4, 8, 10]
    assert policy.schedule(seed=1) != [4, 8, 10]


@pytest.mark.parametrize("delay", [None, -1, math.nan])
def test_bad_delay_from_a_backoff_function_is_an_error_that_keeps_the_failure(delay):
    with pytest.raises((TypeError, ValueError), match="backoff") as raised:
        Policy(backoff=lambda _: delay).call(Flaky(ConnectionError))
    assert isinstance(raised.value.__context__, ConnectionError)


def test_replace_keeps_the_rest_and_leaves_the_original():
    policy = Policy(attempts=3, delay=1, jitter="none")
    assert policy.replace(delay=60).schedule() == [60, 60]
    assert policy.schedule() == [1, 2]


def test_policy_is_immutable():
    with pytest.raises(AttributeError):
        Policy().attempts = 2


def test_document_survives_json():
    policy = Policy(attempts=math.inf, deadline=1.5, jitter=0.2, seed=3)
    document = json.loads(json.dumps(policy.to_dict(), allow_nan=False))
    assert document["deadlineMs"] == 1500
    assert Policy.from_dict(document).to_dict() == document


def test_document_takes_options_beside_it(virtual_time):
    document = json.loads((ROOT / "examples/policy.json").read_text())
    flaky = Flaky(ValueError)
    with pytest.raises(ValueError):
        Policy.from_dict(document, on=KeyError).call(flaky)
    assert flaky.calls == 1


def test_document_refuses_python_names():
    with pytest.raises(TypeError, match="delayMs"):
        Policy.from_dict({"delay": 1})


def test_backoff_function_has_no_document():
    with pytest.raises(ValueError, match="backoff"):
        Policy(backoff=lambda _: 1).to_dict()


def test_policies_that_behave_alike_are_equal():
    policy = Policy(attempts=3, delay=timedelta(milliseconds=200))
    assert {policy, Policy.from_dict(policy.to_dict()), Policy(attempts=3, delay=0.2)} == {policy}
    for change in ({"attempts": 4}, {"on": OSError}, {"backoff": float}, {"budget": None}):
        assert policy.replace(**change) != policy
