"""The cost of a turn at a rate limit, and of a slot in a bulkhead."""

import asyncio
import time
from typing import Any

import aiolimiter
from calls import succeed_async
from harness import compare, overheads

import relance

PLENTY = 10**9


def _inside(limiter: Any, function: Any) -> Any:
    async def limited() -> Any:
        async with limiter:
            return await function()

    return limited


def _bulkheads(size: int, function: Any) -> dict[str, Any]:
    return {
        "relance": relance.retry(bulkhead=relance.Bulkhead(size, queue=PLENTY))(function),
        "asyncio.Semaphore": _inside(asyncio.Semaphore(size), function),
    }


async def _yield_once() -> None:
    await asyncio.sleep(0)


def _each_of(count: int, function: Any) -> float:
    """The best time, in nanoseconds, for each of `count` calls that are made at once."""

    async def once() -> float:
        started = time.perf_counter()
        await asyncio.gather(*(function() for _ in range(count)))
        return (time.perf_counter() - started) / count * 1e9

    async def best() -> float:
        return min([await once() for _ in range(max(2, 20_000 // count))])

    return asyncio.run(best())


def features() -> None:
    limits = {
        "relance": relance.retry(rate_limit=relance.RateLimit(PLENTY, burst=PLENTY))(succeed_async),
        "aiolimiter": _inside(aiolimiter.AsyncLimiter(PLENTY, 1), succeed_async),
    }
    compare("A free turn of a rate limit", overheads(succeed_async, limits, True))
    slots = _bulkheads(8, succeed_async)
    compare("A free slot of a queued bulkhead", overheads(succeed_async, slots, True))
    for count in (100, 10_000, 100_000):
        bare, cases = _each_of(count, _yield_once), _bulkheads(1, _yield_once)
        costs = {name: _each_of(count, it) - bare for name, it in cases.items()}
        compare(f"A slot, with {count:,} in line", costs)
