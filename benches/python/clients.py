"""The cost of the HTTP clients, over transports that answer from memory."""

import io
import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import httpx
import httpx_retries
import requests
import urllib3
from harness import compare, nanoseconds, overheads, row

import relance
import relance.httpx
import relance.requests

URL = "http://localhost/items"


class Canned(httpx.BaseTransport, httpx.AsyncBaseTransport):
    def __init__(self, *responses: httpx.Response) -> None:
        self.next = itertools.cycle(responses or [httpx.Response(200)]).__next__

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return self.next()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        return self.next()


def _transports(*responses: httpx.Response) -> dict[str, Any]:
    rival = httpx_retries.Retry(total=3, backoff_factor=0.5)
    return {
        "relance": relance.httpx.Transport(Canned(*responses)),
        "httpx-retries": httpx_retries.RetryTransport(Canned(*responses), rival),
    }


def _transport_overheads(method: str, *responses: httpx.Response) -> dict[str, float]:
    request = httpx.Request("GET", URL)
    cases = {k: partial(getattr(v, method), request) for k, v in _transports(*responses).items()}
    return overheads(partial(getattr(Canned(), method), request), cases, "async" in method)


def _answer(adapter: Any, request: Any, **_: object) -> requests.Response:
    body = urllib3.HTTPResponse(io.BytesIO(b"ok"), status=200, preload_content=False)
    return adapter.build_response(request, body)


def _share(path: str, bare: Callable[[], Any], ours: Callable[[], Any]) -> None:
    times = nanoseconds({"bare": bare, "relance": ours})
    cost = times["relance"] - times["bare"]
    percent = cost / times["bare"] * 100
    row(path, f"{cost:,.0f} ns", f"the bare call {times['bare']:,.0f}", f"{percent:+.1f}%")


def commonest() -> None:
    compare("httpx transport, success", _transport_overheads("handle_request"))
    compare("httpx transport, success, async", _transport_overheads("handle_async_request"))

    requests.adapters.HTTPAdapter.send = _answer
    plain, ours = requests.Session(), relance.requests.Session()
    calls = partial(plain.get, URL), partial(ours.get, URL)
    _share("requests session, success", *calls)
    # Searching the environment for proxies is much of the bare call, and flatters us.
    plain.trust_env = ours.trust_env = False
    _share("The same with `trust_env=False`", *calls)


def features() -> None:
    fresh = httpx.MockTransport(lambda _: httpx.Response(200))
    plain, ours = httpx.Client(transport=fresh), relance.httpx.Client(transport=fresh)
    _share("httpx client, success", partial(plain.get, URL), partial(ours.get, URL))

    for label, value in (("seconds", "1"), ("a date", "Sun, 06 Nov 1994 08:49:37 GMT")):
        busy = httpx.Response(503, headers={"retry-after": value})
        costs = _transport_overheads("handle_request", busy, httpx.Response(200))
        compare(f"httpx transport, a 503 with `Retry-After` as {label}", costs)

    request = httpx.Request("GET", URL)
    for count in (1, 100_000):
        policy = relance.Policy(attempts=2, budget=relance.Budget())
        origins = map(str, itertools.count())
        failing = relance.httpx.Transport(
            Canned(httpx.Response(503)), retry=policy, budget_key=lambda _, it=origins: next(it)
        )
        for _ in range(count):
            failing.handle_request(request)
        send = partial(relance.httpx.Transport(Canned(), retry=policy).handle_request, request)
        costs = overheads(partial(Canned().handle_request, request), {"relance": send})
        compare(f"httpx transport, success; degraded origins: {count:,}", costs)
