"""Counts what a batch of completions loses, and the 429s that it draws: batch.py [CALLS].

The openai SDK calls a local server that admits 100 requests a second.
"""

import asyncio
import logging
import sys
import time
from typing import Any

import httpx
import openai
from harness import fault_server, heading, row

import relance
import relance.httpx2

CALLS = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
WORKERS = 64
LIMIT = {"kind": "bucket", "limit": 100, "per_ms": 1000, "retry_after": True}


def ours(**options: Any) -> dict[str, Any]:
    policy = relance.Policy(idempotent=True, budget=relance.Budget(), **options)
    return {"max_retries": 0, "http_client": relance.httpx2.AsyncClient(retry=policy)}


async def lost(url: str, options: dict[str, Any]) -> int:
    async def work() -> int:
        failures = 0
        for _ in jobs:
            try:
                await sdk.chat.completions.create(model="any", messages=[])
            except openai.APIError:
                failures += 1
        return failures

    jobs = iter(range(CALLS))
    async with openai.AsyncOpenAI(api_key="none", base_url=url, **options) as sdk:
        return sum(await asyncio.gather(*(work() for _ in range(WORKERS))))


def main(control: httpx.Client) -> None:
    heading(f"{CALLS:,} completions", ["Retries", "Server", "Lost", "429s", "Seconds"])
    for server, limit in (
        ("`Retry-After`", LIMIT),
        ("Quota headers", LIMIT | {"headers": "openai"}),
    ):
        for name, options in (
            ("The SDK's own", {}),
            ("relance", ours()),
            ("With `RateLimit()`", ours(rate_limit=relance.RateLimit())),
            ("With `RateLimit(100)`", ours(rate_limit=relance.RateLimit(100))),
        ):
            script = control.post("/scripts", json={"brief": True, "limits": [limit]}).json()
            started = time.monotonic()
            failures = asyncio.run(lost(script["url"], options))
            seconds = time.monotonic() - started
            refused = control.delete(f"/scripts/{script['id']}").json()["refused"]
            row(name, server, str(failures), str(refused), f"{seconds:.1f}")


logging.getLogger("relance").setLevel(logging.ERROR)
with fault_server() as client:
    main(client)
