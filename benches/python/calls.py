"""The cost of retrying plain functions."""

import asyncio
import http.client
import itertools
import sys
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import backoff
import pybreaker
import stamina
import tenacity
from harness import compare, overheads
from rivals import decorators, tenacity_options, wrapped

import relance


def succeed(*args: object, **kwargs: object) -> int:
    return 1


async def succeed_async(*args: object, **kwargs: object) -> int:
    return 1


def two_failures(error: type[Exception]) -> dict[str, float]:
    fails = itertools.cycle([True, True, False])

    def flaky() -> None:
        if next(fails):
            raise error("down")

    def bare() -> None:
        while True:
            try:
                return flaky()
            except ConnectionError:
                pass

    return overheads(bare, wrapped(flaky))


def _with_a_keyword(function: Any, awaited: bool = False) -> dict[str, float]:
    cases = {name: partial(it, key=1) for name, it in wrapped(function).items()}
    return overheads(partial(function, key=1), cases, awaited)


def _under_timeout(function: Any) -> Any:
    async def limited() -> Any:
        async with asyncio.timeout(60):
            return await function()

    return limited


def commonest() -> None:
    compare("Success, sync", overheads(succeed, wrapped(succeed)))
    compare("Success, async", overheads(succeed_async, wrapped(succeed_async), True))
    compare("Success with a keyword argument, sync", _with_a_keyword(succeed))
    compare("Success with a keyword argument, async", _with_a_keyword(succeed_async, True))
    compare("Two failures, then success; sleep and logs off", two_failures(ConnectionResetError))
    compare("Two failures of a library's own class", two_failures(http.client.RemoteDisconnected))


def _block(attempts: Callable[[], Any]) -> None:
    for attempt in attempts():
        with attempt:
            succeed()


def _items(count: int) -> Iterator[int]:
    yield from range(count)


def _through(function: Callable[[Any], Any], *args: Any) -> Callable[[], Any]:
    return lambda: list(function(*args))


def _in_threads(function: Callable[[], Any], calls: int = 100_000) -> float:
    def work() -> None:
        for _ in range(calls):
            function()

    def once() -> float:
        threads = [threading.Thread(target=work) for _ in range(2)]
        started = time.perf_counter()
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return (time.perf_counter() - started) / (2 * calls) * 1e9

    return min(once() for _ in range(5))


def _in_turn(functions: list[Any]) -> Callable[[], Any]:
    upcoming = itertools.cycle(functions).__next__
    return lambda: upcoming()()


def features() -> None:
    policy, retrying = relance.Policy(on=ConnectionError), tenacity.Retrying(**tenacity_options())
    caller = stamina.RetryingCaller(attempts=4, timeout=None).on(ConnectionError)
    callers = {"relance": policy.call, "stamina": caller, "tenacity": retrying}
    cases = {name: partial(call, succeed) for name, call in callers.items()}
    compare("`policy.call`", overheads(partial(succeed), cases))

    context = partial(stamina.retry_context, ConnectionError, attempts=4, timeout=None)
    blocks = {"relance": lambda: policy, "stamina": context, "tenacity": lambda: retrying}
    compare("Block form", overheads(succeed, {k: partial(_block, v) for k, v in blocks.items()}))

    for count in (1, 1000):
        generators = {k: v for k, v in wrapped(_items).items() if k in ("relance", "stamina")}
        cases = {name: _through(function, count) for name, function in generators.items()}
        compare(f"Generator of {count:,}", overheads(_through(_items, count), cases))

    args, kwargs = range(20), dict.fromkeys("abcdefghijklmnopqrst")
    cases = {name: partial(it, *args, **kwargs) for name, it in wrapped(succeed).items()}
    compare("40 arguments", overheads(partial(succeed, *args, **kwargs), cases))

    functions = [lambda number=number: number for number in range(50)]
    each = [wrapped(function) for function in functions]
    cases = {name: _in_turn([variants[name] for variants in each]) for name in decorators()}
    compare("50 functions and policies at one call site", overheads(_in_turn(functions), cases))

    compare("Deadline, sync", overheads(succeed, wrapped(succeed, 60)))
    limited = wrapped(succeed_async, 60)
    limited = {
        name: it if name == "relance" else _under_timeout(it) for name, it in limited.items()
    }
    compare(
        "Deadline, async; rivals under `asyncio.timeout`", overheads(succeed_async, limited, True)
    )
    hedged = relance.retry(hedge=relance.Hedge(after=60))(succeed_async)
    compare("Hedge, armed and not sent", overheads(succeed_async, {"relance": hedged}, True))

    polls = {
        "relance": relance.retry(until=bool),
        "backoff": backoff.on_predicate(backoff.expo, max_tries=4, logger=None),
    }
    compare("`until`, met at once", overheads(succeed, {k: v(succeed) for k, v in polls.items()}))

    breakers = {
        "relance": relance.retry(breaker=relance.Breaker())(succeed),
        "pybreaker": pybreaker.CircuitBreaker()(succeed),
    }
    compare("Breaker, closed", overheads(succeed, breakers))
    bulkheaded = relance.retry(bulkhead=relance.Bulkhead(8))(succeed)
    compare("Bulkhead", overheads(succeed, {"relance": bulkheaded}))

    gil = "with" if getattr(sys, "_is_gil_enabled", lambda: True)() else "without"
    cost = _in_threads(relance.retry(budget=relance.Budget())(succeed)) - _in_threads(succeed)
    compare(f"Budget shared by two threads, {gil} the GIL", {"relance": cost})

    makers = {
        "relance": lambda: relance.retry(on=ConnectionError, attempts=4)(succeed),
        "backoff": lambda: backoff.on_exception(backoff.expo, OSError, max_tries=4)(succeed),
        "stamina": lambda: stamina.retry(on=ConnectionError, attempts=4)(succeed),
        "tenacity": lambda: tenacity.retry(**tenacity_options())(succeed),
    }
    compare("Making a policy and decorating", overheads(succeed, makers))
