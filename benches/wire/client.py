"""Usage: client.py CLIENT bare|relance JOB URL AMOUNT SPREAD_MS. See `src/client.rs`."""

import asyncio
import importlib
import logging
import sys
from collections.abc import AsyncIterator, Iterator
from typing import Any

CHUNK = 50_000
client_name, flavour, job, url = sys.argv[1:5]
amount, spread_ms = map(int, sys.argv[5:])
package = client_name.removesuffix(" async")
library = importlib.import_module(package if flavour == "bare" else f"relance.{package}")
logging.getLogger("relance").setLevel(logging.ERROR)


def chunks() -> Iterator[bytes]:
    return (b"x" * CHUNK for _ in range(amount // CHUNK))


async def async_chunks() -> AsyncIterator[bytes]:
    for chunk in chunks():
        yield chunk


async def total(body: AsyncIterator[bytes]) -> int:
    return sum([len(chunk) async for chunk in body])


def with_requests() -> int:
    with library.Session() as session:
        if job == "upload":
            return int(session.put(url, data=chunks()).status_code)
        return sum(map(len, session.get(url, stream=True).iter_content(CHUNK)))


def with_httpx() -> int:
    with library.Client() as client:
        if job == "upload":
            return int(client.put(url, content=chunks()).status_code)
        with client.stream("GET", url) as response:
            return sum(map(len, response.iter_bytes()))


async def call(client: Any, index: int) -> bool:
    await asyncio.sleep(index * spread_ms / amount / 1000)
    return bool((await client.get(url)).is_success)


async def with_async_httpx() -> int:
    async with library.AsyncClient() as client:
        if job == "calls":
            calls = (call(client, index) for index in range(amount))
            return (await asyncio.gather(*calls, return_exceptions=True)).count(True)
        if job == "upload":
            return int((await client.put(url, content=async_chunks())).status_code)
        async with client.stream("GET", url) as response:
            return await total(response.aiter_bytes())


async def with_aiohttp() -> int:
    async with library.ClientSession() as session:
        if job == "upload":
            async with session.put(url, data=async_chunks()) as response:
                return int(response.status)
        async with session.get(url) as response:
            return await total(response.content.iter_chunked(CHUNK))


if package == "requests":
    print(with_requests())
elif package == "aiohttp":
    print(asyncio.run(with_aiohttp()))
elif client_name.endswith(" async"):
    print(asyncio.run(with_async_httpx()))
else:
    print(with_httpx())
