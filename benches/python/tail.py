"""The slowest calls, and the requests that it takes, with and without a hedge: tail.py [CALLS]."""

import asyncio
import sys
import time

from harness import fault_server, heading, row

import relance
import relance.aiohttp

CALLS = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
WORKERS = 20
USUAL = [{"times": 49, "delay_ms": 5}, {"times": 49, "delay_ms": 8}]
SERVERS = {"2% stall for 1 s": [*USUAL, {"times": 2, "delay_ms": 1000}], "Healthy": USUAL}


async def times(url: str, hedge: relance.Hedge | None) -> list[float]:
    async def work() -> None:
        for _ in jobs:
            started = time.perf_counter()
            async with session.get(url) as response:
                await response.read()
            taken.append(time.perf_counter() - started)

    jobs, taken = iter(range(CALLS)), []
    async with relance.aiohttp.ClientSession(retry=relance.Policy(hedge=hedge)) as session:
        await asyncio.gather(*(work() for _ in range(WORKERS)))
    return sorted(taken)


heading(f"{CALLS:,} calls", ["Server", "Hedge", "p99, ms", "p99.9, ms", "More requests"])
with fault_server() as control:
    for server, steps in SERVERS.items():
        for hedge in (None, relance.Hedge()):
            script = control.post(
                "/scripts", json={"seed": 1, "brief": True, "steps": steps}
            ).json()
            taken = asyncio.run(times(script["url"], hedge))
            arrivals = control.delete(f"/scripts/{script['id']}").json()["arrivals"]
            tails = (f"{taken[int(CALLS * share)] * 1000:.0f}" for share in (0.99, 0.999))
            row(server, repr(hedge), *tails, f"{arrivals / CALLS - 1:.1%}")
