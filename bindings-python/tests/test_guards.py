import asyncio
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers import Flaky
from relance import Breaker, Budget, Bulkhead, BulkheadFull, CircuitOpen, Policy, retry_info
from relance.testing import virtual_time as virtual

pytestmark = pytest.mark.usefixtures("virtual_time")


def outcome(policy, function):
    try:
        return policy.call(function)
    except Exception as error:
        return retry_info(error).reason


@pytest.mark.parametrize(
    ("make", "word"),
    [
        (lambda: Budget(capacity=0), "capacity"),
        (lambda: Budget(capacity="50"), "capacity"),
        (lambda: Bulkhead(0), "limit"),
        (lambda: Bulkhead(True), "limit"),
        (lambda: Breaker(failure_rate=50), "failure_rate"),
        (lambda: Breaker(open_for=-1), "open_for"),
        (lambda: Breaker(on_change=1), "on_change"),
        (lambda: Breaker(probe=1), "probe"),
    ],
)
def test_bad_setting_is_refused_by_name(make, word):
    with pytest.raises((TypeError, ValueError), match=word):
        make()


def test_outage_drains_the_budget_and_is_reported_once(caplog):
    budget, flaky = Budget(capacity=10), Flaky(OSError)
    policy = Policy(budget=budget, delay=0.001)
    reasons = [outcome(policy, flaky) for _ in range(100)]
    assert budget.level < 1
    assert reasons[-1] == "budget"
    assert flaky.calls < 130
    assert sum("dry" in message for message in caplog.messages) == 1


def test_successes_refill_the_budget():
    budget = Budget()
    policy = Policy(budget=budget)
    outcome(policy, Flaky(OSError))
    assert budget.level == 47
    for _ in range(10):
        policy.call(Flaky(1))
    assert budget.level == pytest.approx(48)
    policy.call(Flaky(OSError, 1))
    assert budget.level == 50


def test_retry_cancelled_in_flight_costs_one():
    budget = Budget()
    with pytest.raises(KeyboardInterrupt):
        Policy(budget=budget).call(Flaky(OSError, KeyboardInterrupt))
    assert budget.level == 49


def test_virtual_time_gives_fresh_budgets():
    budget = Budget()
    outcome(Policy(budget=budget), Flaky(OSError))
    with virtual():
        assert budget.level == 50


def test_threads_cannot_overdraw_a_budget():
    budget = Budget(capacity=20)
    policy = Policy(budget=budget, attempts=2, delay=0)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: outcome(policy, Flaky(OSError)), range(400)))
    assert budget.level >= 0
    assert 20 <= policy.stats().retries < 60
    assert policy.stats().calls == 400


def test_threads_cannot_exceed_a_bulkhead():
    bulkhead, full, leave = Bulkhead(3), threading.Barrier(4), threading.Event()
    policy = Policy(bulkhead=bulkhead)

    def hold():
        full.wait(30)
        leave.wait(30)

    with ThreadPoolExecutor(8) as pool:
        holders = [pool.submit(policy.call, hold) for _ in range(3)]
        full.wait(30)
        refused = list(pool.map(lambda _: outcome(policy, Flaky(1)), range(100)))
        with pytest.raises(BulkheadFull):
            policy.call(Flaky(1))
        leave.set()
    assert refused == ["bulkhead_full"] * 100
    assert [holder.result() for holder in holders] == [None] * 3
    assert bulkhead.in_flight == 0


def test_sleeping_call_holds_no_slot():
    bulkhead, seen = Bulkhead(1), []
    policy = Policy(bulkhead=bulkhead, on_retry=lambda _: seen.append(bulkhead.in_flight))
    policy.call(Flaky(OSError, 1))
    assert seen == [0]


def test_error_of_a_predicate_frees_the_slot():
    bulkhead = Bulkhead(1)
    for options in ({"on": Flaky(KeyError)}, {"until": Flaky(KeyError)}):
        with pytest.raises(KeyError):
            Policy(bulkhead=bulkhead, **options).call(Flaky(OSError, 1))
        assert bulkhead.in_flight == 0


def test_breaker_does_not_serialise_calls():
    policy, together = Policy(breaker=Breaker(), attempts=1), threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        places = pool.map(lambda _: policy.call(together.wait, 30), range(4))
    assert sorted(places) == [0, 1, 2, 3]


def test_awaited_failures_open_the_breaker(loop):
    changes, flaky = [], Flaky(OSError)
    breaker = Breaker(consecutive_failures=2, open_for=600, on_change=changes.append)
    load = Policy(breaker=breaker)(flaky.awaited)
    with pytest.raises(OSError) as refused_retry:
        loop.run(load)
    with pytest.raises(CircuitOpen) as refused_call:
        loop.run(load)
    assert retry_info(refused_retry.value).reason == "circuit_open"
    assert refused_call.value.retry_after > 0
    assert (flaky.calls, breaker.state, changes) == (2, "open", ["open"])


def test_permanent_errors_do_not_open_the_breaker():
    breaker = Breaker(consecutive_failures=1)
    outcome(Policy(breaker=breaker), Flaky(NameError))
    assert breaker.state == "closed"


def test_slow_calls_open_the_breaker(virtual_time):
    breaker = Breaker(consecutive_failures=1, slow_call=100)
    Policy(breaker=breaker).call(virtual_time.advance, 200)
    assert breaker.state == "open"


def test_half_open_admits_only_its_probe_and_a_hung_probe_expires(virtual_time):
    breaker = Breaker(consecutive_failures=1, probe_timeout=100)
    policy = Policy(breaker=breaker, attempts=1)
    outcome(policy, Flaky(OSError))
    virtual_time.advance(60)

    def hung_probe():
        assert breaker.state == "half_open"
        assert outcome(policy, Flaky("in")) == "circuit_open"
        for _ in range(2):
            virtual_time.advance(1000)
            second = outcome(policy, Flaky("in"))
        return second

    assert policy.call(hung_probe) == "in"
    assert breaker.state == "closed"


def test_late_success_from_before_it_opened_is_ignored():
    breaker = Breaker(consecutive_failures=1, open_for=100)
    policy = Policy(breaker=breaker, attempts=1)
    policy.call(lambda: outcome(policy, Flaky(OSError)))
    assert breaker.state == "open"


def test_breaker_can_be_forced_open_and_reset(virtual_time):
    changes = []
    breaker = Breaker(on_change=lambda state: changes.append((state, breaker.state)))
    policy = Policy(breaker=breaker)
    breaker.force_open()
    virtual_time.advance(10_000)
    assert outcome(policy, Flaky(1)) == "circuit_open"
    breaker.reset()
    assert policy.call(Flaky(1)) == 1
    assert changes == [("forced_open", "forced_open"), ("closed", "closed")]


def test_lambda_holds_its_slot_while_its_coroutine_runs():
    bulkhead = Bulkhead(1)

    async def in_flight():
        return bulkhead.in_flight

    coroutine = Policy(bulkhead=bulkhead).call(lambda: in_flight())
    assert (asyncio.run(coroutine), bulkhead.in_flight) == (1, 0)


def test_fallback_gets_the_final_error():
    breaker = Breaker()
    policy = Policy(breaker=breaker, fallback=type)
    assert policy.call(Flaky(OSError)) is OSError
    breaker.force_open()
    assert policy.call(Flaky(1)) is CircuitOpen


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="has a GIL anyway")
def test_gil_stays_off():
    assert not sys._is_gil_enabled()
