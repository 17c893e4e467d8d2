"""Usage: client.py CLIENT bare|relance JOB URL AMOUNT SPREAD_MS. See `src/client.rs`."""

import asyncio
import importlib
import logging
import os
import sys
import time
from collections.abc import AsyncIterator, Iterable, Iterator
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


def save(client: Any, body: Iterable[bytes]) -> int:
    began, path = time.perf_counter(), os.environ["SAVE_AS"]
    if flavour == "bare":
        with open(path, "wb") as file:
            file.writelines(body)
            os.fsync(file)
    else:
        client.download(url, path)
    return round((time.perf_counter() - began) * 1000)


async def save_async(client: Any, body: AsyncIterator[bytes]) -> int:
    began, path = time.perf_counter(), os.environ["SAVE_AS"]
    if flavour == "bare":
        with open(path, "wb") as file:
            async for chunk in body:
                file.write(chunk)
            os.fsync(file)
    else:
        await client.download(url, path)
    return round((time.perf_counter() - began) * 1000)


def with_requests() -> int:
    def body() -> Iterator[bytes]:
        yield from session.get(url, stream=True).iter_content(1 << 16)

    with library.Session() as session:
        if job == "upload":
            return int(session.put(url, data=chunks()).status_code)
        return save(session, body()) if job == "save" else sum(map(len, body()))


def with_httpx() -> int:
    def body() -> Iterator[bytes]:
        with client.stream("GET", url) as response:
            yield from response.iter_bytes()

    with library.Client() as client:
        if job == "upload":
            return int(client.put(url, content=chunks()).status_code)
        return save(client, body()) if job == "save" else sum(map(len, body()))


async def call(client: Any, index: int) -> bool:
    await asyncio.sleep(index * spread_ms / amount / 1000)
    return bool((await client.get(url)).is_success)


async def with_async_httpx() -> int:
    async def body() -> AsyncIterator[bytes]:
        async with client.stream("GET", url) as response:
            async for chunk in response.aiter_bytes():
                yield chunk

    async with library.AsyncClient() as client:
        if job == "calls":
            calls = (call(client, index) for index in range(amount))
            return (await asyncio.gather(*calls, return_exceptions=True)).count(True)
        if job == "upload":
            return int((await client.put(url, content=async_chunks())).status_code)
        return await (save_async(client, body()) if job == "save" else total(body()))


async def with_aiohttp() -> int:
    async def body() -> AsyncIterator[bytes]:
        async with session.get(url) as response:
            async for chunk in response.content.iter_any():
                yield chunk

    async with library.ClientSession() as session:
        if job == "upload":
            async with session.put(url, data=async_chunks()) as response:
                return int(response.status)
        return await (save_async(session, body()) if job == "save" else total(body()))


if package == "requests":
    print(with_requests())
elif package == "aiohttp":
    print(asyncio.run(with_aiohttp()))
elif client_name.endswith(" async"):
    print(asyncio.run(with_async_httpx()))
else:
    print(with_httpx())
