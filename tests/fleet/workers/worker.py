"""A member of the fleet in `src/crew.rs`, which gives the orders."""

import asyncio
import importlib
import json
import logging
import sys
import threading
import time

import relance
import relance.aiohttp
import relance.redis
import relance.requests

plan = json.loads(sys.argv[1])
counts = {"calls": 0, "failed": 0, "longest_ms": 0.0}
logs = []
current = {"order": None}


class Collector(logging.Handler):
    def emit(self, record):
        if record.getMessage().startswith("store"):
            logs.append(record.getMessage())


logging.getLogger("relance").addHandler(Collector())
client = importlib.import_module(plan["client"]).Redis.from_url(plan["store"])
store = relance.redis.Store(client, "payments")
breaker = relance.Breaker(consecutive_failures=3, open_for=plan["open_ms"] / 1000, store=store)
limit = relance.RateLimit(plan["limit"], store=store)
policy = relance.Policy(attempts=1, breaker=breaker, rate_limit=limit)


def count(started, is_ok):
    counts["calls"] += 1
    counts["failed"] += not is_ok
    counts["longest_ms"] = max(counts["longest_ms"], (time.monotonic() - started) * 1000)


def work(order):
    with relance.requests.Session(retry=policy) as session:
        session.trust_env = False
        while current["order"] is order:
            started = time.monotonic()
            try:
                is_ok = session.get(order["url"]).ok
            except relance.CircuitOpen:
                is_ok = False
            count(started, is_ok)
            time.sleep(order["rest_ms"] / 1000 if is_ok else 0.02)


async def work_async(order):
    async with relance.aiohttp.ClientSession(retry=policy) as session:
        while current["order"] is order:
            started = time.monotonic()
            try:
                async with session.get(order["url"]) as response:
                    is_ok = response.ok and bool(await response.read())
            except relance.CircuitOpen:
                is_ok = False
            count(started, is_ok)
            await asyncio.sleep(order["rest_ms"] / 1000 if is_ok else 0.02)


def start(order):
    if loop:
        asyncio.run_coroutine_threadsafe(work_async(order), loop)
    else:
        threading.Thread(target=work, args=(order,), daemon=True).start()


loop = asyncio.new_event_loop() if plan["client"].endswith("asyncio") else None
if loop:
    threading.Thread(target=loop.run_forever, daemon=True).start()
    # An async client's store starts with the first call on a loop.
    asyncio.run_coroutine_threadsafe(policy.call(asyncio.sleep, 0), loop).result()

for line in sys.stdin:
    if order := json.loads(line):
        current["order"] = order
        for _ in range(order["callers"]):
            start(order)
    print(json.dumps({**counts, "state": breaker.state, "logs": logs}), flush=True)
    if order:
        counts.update(calls=0, failed=0, longest_ms=0.0)
