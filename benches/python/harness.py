"""Times cases with timeit, and prints Markdown tables."""

import asyncio
import json
import os
import subprocess
import time
import timeit
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import httpx

ROUNDS = 25
ROUND_SECONDS = 0.004
#: Some rivals keep to the loop that they first ran in.
_LOOP = asyncio.new_event_loop()
Case = Callable[[], Any]


def _timer(case: Case, awaited: bool) -> Callable[[int], float]:
    if not awaited:
        return timeit.Timer(case).timeit

    async def repeat(number: int) -> float:
        started = time.perf_counter()
        for _ in range(number):
            await case()
        return time.perf_counter() - started

    return lambda number: _LOOP.run_until_complete(repeat(number))


def nanoseconds(cases: Mapping[str, Case], awaited: bool = False) -> dict[str, float]:
    """The best time per call. The cases take turns, so that a slow spell hits them all."""
    timers = {name: _timer(case, awaited) for name, case in cases.items()}
    numbers = {}
    for name, timer in timers.items():
        timer(10)
        numbers[name] = max(10, int(ROUND_SECONDS / timer(20) * 20))
    rounds = [
        {name: timer(numbers[name]) / numbers[name] for name, timer in timers.items()}
        for _ in range(ROUNDS)
    ]
    return {name: min(times[name] for times in rounds) * 1e9 for name in cases}


def overheads(bare: Case, cases: Mapping[str, Case], awaited: bool = False) -> dict[str, float]:
    times = nanoseconds({"bare": bare, **cases}, awaited)
    return {name: times[name] - times["bare"] for name in cases}


@contextmanager
def fault_server() -> Iterator[httpx.Client]:
    """A client for the control requests of a server that lasts as long as the `with`."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([os.environ["FAULT_SERVER"]], **pipes) as process:
        assert process.stdout is not None
        with httpx.Client(base_url=json.loads(process.stdout.readline())["url"]) as client:
            yield client


def heading(title: str, columns: Sequence[str]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def compare(path: str, costs: Mapping[str, float], unit: str = "ns") -> None:
    """A row that sets our cost beside the rivals'. The ratio is to the cheapest of them."""
    digits = 1 if unit == "ms" else 0
    ours, rivals = costs["relance"], {name: it for name, it in costs.items() if name != "relance"}
    ratio = min(rivals.values()) / ours if rivals and ours > 0 else None
    row(
        path,
        f"{ours:,.{digits}f} {unit}",
        "; ".join(f"{name} {cost:,.{digits}f}" for name, cost in rivals.items()),
        "" if ratio is None else f"{ratio:.1f}x",
    )
