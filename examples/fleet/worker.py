"""One of three workers that send a list of invoices, to an API that admits 50 a second in all.

`cargo xtask run fleet-example` starts them, with a store and a stand-in for the API.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import redis

import relance
import relance.redis
import relance.requests

client = redis.Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)
store = relance.redis.Store(client, "invoices")
policy = relance.Policy(
    rate_limit=relance.RateLimit(50, per=1, store=store),
    breaker=relance.Breaker(store=store),
)


def work(_: int) -> int:
    sent = 0
    with relance.requests.Session(retry=policy) as session:
        while invoice := client.lpop("invoices"):
            session.put(f"{os.environ['API_URL']}/invoices/{invoice}").raise_for_status()
            sent += 1
    return sent


with ThreadPoolExecutor(4) as threads:
    print(f"Python sent {sum(threads.map(work, range(4)))}")
