# pyright: reportUnnecessaryTypeIgnoreComment=true
"""Checked by mypy and pyright, never run. An ignore that silences nothing is an error."""

from collections.abc import AsyncIterator, Iterator
from datetime import timedelta
from typing import assert_type

import aiohttp
import httpx
import httpx2
import requests

import relance
import relance.aiohttp
import relance.httpx
import relance.httpx2
import relance.requests

policy = relance.Policy(attempts=3, delay=timedelta(seconds=1), on=OSError | KeyError)


@relance.retry
def load(key: str) -> int:
    return len(key)


@relance.retry(on=[OSError, KeyError], until=lambda size: size > 0)
async def send(key: str) -> int:
    return len(key)


@policy
def rows() -> Iterator[int]:
    yield 1


@relance.retry
async def async_rows() -> AsyncIterator[int]:
    yield 1


class Service:
    @relance.retry(attempts=2)
    def method(self, key: str) -> int:
        return len(key)

    @classmethod
    @relance.retry
    def make(cls, key: str) -> int:
        return len(key)


async def results_keep_their_types() -> None:
    assert_type(load("a"), int)
    assert_type(await send("a"), int)
    assert_type(rows(), Iterator[int])
    assert_type(async_rows(), AsyncIterator[int])
    assert_type(Service().method("a"), int)
    assert_type(Service.make("a"), int)
    assert_type(policy.call(load, "a"), int)
    assert_type(await policy.call(send, "a"), int)
    assert_type(relance.retry_info(OSError()), relance.RetryInfo | None)
    for attempt in policy:
        with attempt:
            assert_type(attempt.timeout, float | None)
    async for attempt in policy:
        with attempt:
            assert_type(attempt.number, int)


async def clients_are_their_librarys_own() -> None:
    assert_type(relance.httpx.Client(retry=policy, base_url="").get("/"), httpx.Response)
    assert_type(await relance.httpx2.AsyncClient().get("/"), httpx2.Response)
    assert_type(relance.requests.Session(retry=policy).get("/"), requests.Response)
    assert_type(await relance.aiohttp.ClientSession().get("/"), aiohttp.ClientResponse)
    httpx.Client(transport=relance.httpx.Transport(httpx.HTTPTransport(), retry=policy))


def mistakes_are_flagged() -> None:
    load(1)  # type: ignore[arg-type]
    Service().method(1)  # type: ignore[arg-type]
    policy.call(load, 1)  # type: ignore[arg-type]
    relance.Policy(attempts="3")  # type: ignore[arg-type]
    relance.Policy(atempts=3)  # type: ignore[call-arg]
    relance.retry(jitter="some")  # type: ignore[call-overload]
    relance.httpx.Client(retry=3)  # type: ignore[arg-type]
    relance.httpx.Client(base_ur="")  # type: ignore[call-arg]
    relance.httpx2.AsyncClient(http2="yes")  # type: ignore[arg-type]
    relance.aiohttp.ClientSession(header={})  # type: ignore[call-arg]
    relance.requests.Adapter(pool_size=1)  # type: ignore[call-arg]
    relance.requests.Session().override(attempts="3")  # type: ignore[arg-type]
