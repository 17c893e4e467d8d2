"""A batch of e-mails through an API that admits 10 a second.

A 429 with Retry-After invites a retry, so these POSTs are repeated without a key.
"""

import asyncio
import logging

from stand_in import api

import relance
import relance.aiohttp


async def send_all(url: str, addresses: list[str]) -> int:
    async with relance.aiohttp.ClientSession(retry=relance.Policy(attempts=8)) as session:

        async def send(address: str) -> bool:
            async with session.post(url, json={"to": address}) as response:
                return response.ok

        return sum(await asyncio.gather(*map(send, addresses)))


logging.getLogger("relance").setLevel(logging.ERROR)
addresses = [f"reader{number}@example.com" for number in range(30)]
with api("rate_limit=10") as url:
    print(f"sent {asyncio.run(send_all(url, addresses))} of {len(addresses)}")
