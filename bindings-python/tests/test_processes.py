import multiprocessing
import os
import pickle
import threading
from concurrent.futures import ProcessPoolExecutor

import pytest

import relance
from helpers import Flaky, python
from relance import Breaker, Budget, Bulkhead, Policy, retry, retry_info

BUDGET = Budget()
METHODS = [name for name in ("fork", "spawn") if name in multiprocessing.get_all_start_methods()]
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@retry(delay=0.001, budget=BUDGET)
def always_fails():
    raise ConnectionError


def delays_and_level():
    with pytest.raises(ConnectionError) as raised:
        always_fails()
    return retry_info(raised.value).waited, BUDGET.level


def spend(policy, budget):
    policy.call(Flaky(OSError))
    return budget.level


def pool(method):
    return ProcessPoolExecutor(1, multiprocessing.get_context(method))


@pytest.mark.parametrize(
    "error",
    [
        relance.TryAgain(after=2),
        relance.GaveUp(["pending"]),
        relance.CircuitOpen(3.5),
        relance.BulkheadFull(),
    ],
    ids=lambda error: type(error).__name__,
)
def test_our_errors_survive_pickling(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_policy_survives_pickling():
    assert pickle.loads(pickle.dumps(Policy(on=relance.transient))) == Policy(on=relance.transient)
    policy = Policy(on=OSError | KeyError, attempts=7, breaker=Breaker(), bulkhead=Bulkhead(2))
    copy = pickle.loads(pickle.dumps(policy))
    assert copy.schedule(seed=1) == policy.schedule(seed=1)
    assert copy.call(len, "ab") == 2


@pytest.mark.parametrize("method", METHODS)
def test_each_worker_has_jitter_and_a_budget_of_its_own(method):
    results = [delays_and_level()]
    for _ in range(2):
        with pool(method) as workers:
            results.append(workers.submit(delays_and_level).result())
    assert len({waited for waited, _ in results}) == 3
    assert [level for _, level in results[1:]] == [47, 47]


@pytest.mark.parametrize("method", METHODS)
def test_tasks_of_one_worker_share_a_budget_and_errors_keep_their_info(method):
    budget = Budget()
    policy = Policy(budget=budget, delay=0, fallback=repr)
    with pool(method) as workers:
        assert [workers.submit(spend, policy, budget).result() for _ in range(2)] == [47, 44]
        assert retry_info(workers.submit(always_fails).exception()).attempts == 4
    assert budget.level == 50


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork()")
def test_forked_child_does_not_inherit_the_slots_of_other_threads():
    bulkhead, inside, leave = Bulkhead(1), threading.Event(), threading.Event()
    policy = Policy(bulkhead=bulkhead)
    holder = threading.Thread(target=policy.call, args=[lambda: (inside.set(), leave.wait(30))])
    holder.start()
    inside.wait(30)
    child = multiprocessing.get_context("fork").Process(target=policy.call, args=[int])
    child.start()
    child.join()
    leave.set()
    holder.join()
    assert child.exitcode == 0


def test_first_failure_imports_nothing_that_a_fork_could_leave_locked():
    source = """
import sys, relance
before = set(sys.modules)
relance.Policy(delay=0, fallback=repr).call(lambda: 1 / 0)
print(set(sys.modules) - before)
"""
    assert python(source) == "set()"


@pytest.mark.parametrize("option", ["on", "on_retry", "backoff", "classify", "on_change"])
def test_daemon_thread_in_a_function_of_the_users_does_not_abort_the_exit(option):
    source = f"""
import relance, threading, time
inside = threading.Event()
def linger(_):
    inside.set()
    while True:
        time.sleep(0.0001)
options = {{"{option}": linger}}
if "on_change" in options:
    options = {{"breaker": relance.Breaker(consecutive_failures=1, **options)}}
threading.Thread(target=relance.Policy(**options)(lambda: 1 / 0), daemon=True).start()
print(inside.wait(60))
"""
    assert python(source) == "True"


@pytest.mark.checkout
def test_functions_of_a_script_run_on_a_dask_cluster():
    source = """
import os, relance
from distributed import Client

budget = relance.Budget()

@relance.retry(delay=0.001, budget=budget, fallback=lambda error: relance.retry_info(error).waited)
def fails():
    raise ConnectionError

def task():
    return os.getpid(), fails(), budget.level

options = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
with Client(**options) as client:
    workers = list(client.nthreads()) * 2
    results = [client.submit(task, workers=[at], pure=False).result() for at in workers]
    policy = relance.Policy(attempts=2)
    assert client.submit(policy.call, len, "ab").result() == 2
processes, waits, levels = zip(*results)
print(len(set(processes)), len(set(waits)), *map(int, levels))
"""
    assert python(source) == "2 4 47 47 44 44"
