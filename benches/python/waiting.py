"""Prints the bytes that each of many waiting calls holds: waiting.py LIBRARY COUNT."""

import asyncio
import gc
import logging
import sys

import psutil
import tenacity

import relance

HOUR = 3600
WRAPPERS = {
    "relance": relance.retry(delay=HOUR, jitter="none"),
    "tenacity": tenacity.retry(wait=tenacity.wait_fixed(HOUR), stop=tenacity.stop_after_attempt(4)),
}


async def fail() -> None:
    raise ConnectionError


async def main(library: str, count: int) -> None:
    call = WRAPPERS[library](fail)

    async def start(number: int) -> list[asyncio.Task[None]]:
        tasks = [asyncio.create_task(call()) for _ in range(number)]
        for _ in range(3):
            await asyncio.sleep(0)
        assert not any(task.done() for task in tasks)
        return tasks

    tasks = await start(10)
    before = psutil.Process().memory_info().rss
    tasks += await start(count)
    print((psutil.Process().memory_info().rss - before) / count)


logging.getLogger("relance").setLevel(logging.ERROR)
gc.disable()  # It finds nothing, and would take most of the run.
asyncio.run(main(sys.argv[1], int(sys.argv[2])))
