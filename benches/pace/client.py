"""Usage: client.py URL CALLS WORKERS default|learnt|QUOTA. Prints how many calls succeeded."""

import asyncio
import logging
import sys

import relance
import relance.aiohttp

url, setup = sys.argv[1], sys.argv[4]
calls, workers = iter(range(int(sys.argv[2]))), int(sys.argv[3])
logging.getLogger("relance").setLevel(logging.ERROR)


async def work(session: relance.aiohttp.ClientSession) -> int:
    succeeded = 0
    for _ in calls:
        async with session.get(url) as response:
            succeeded += response.ok
    return succeeded


async def main() -> int:
    limit = relance.RateLimit(int(setup) if setup.isdigit() else None)
    policy = relance.Policy(rate_limit=None if setup == "default" else limit)
    async with relance.aiohttp.ClientSession(retry=policy) as session:
        return sum(await asyncio.gather(*(work(session) for _ in range(workers))))


print(asyncio.run(main()))
