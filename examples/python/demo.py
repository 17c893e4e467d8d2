"""A GET rides out a 503, a reset connection and a rate limit."""

from stand_in import api

import relance
import relance.httpx

policy = relance.Policy(name="demo", delay=0.2)

# Each retry is logged as a warning, which Python prints unless logging is set up otherwise.
with api("503,reset,429:retry-after=1,200") as url, relance.httpx.Client(retry=policy) as client:
    response = client.get(url)

print(f"Python: {response.status_code} after {policy.stats().retries + 1} attempts")
