"""aiohttp, retrying. Needs the `aiohttp` extra."""

from __future__ import annotations

import functools
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Any

import aiohttp

from ._call import loops as _loops
from ._call.policy import Policy
from ._http import exchange
from ._http.bodies import Replay, keep
from ._http.exchange import Rules
from ._observe.records import ATTRIBUTE

__all__ = ["ClientSession"]

_STATUS = attrgetter("status")


def _payloads(body: Any) -> Iterator[Any]:
    if isinstance(body, aiohttp.MultipartWriter):
        for part, _, _ in body:
            yield from _payloads(part)
    elif isinstance(body, aiohttp.Payload):
        yield body


def _mark_error(raise_for_status: Callable[[], None], info: object) -> None:
    """aiohttp's error does not keep its response, where `retry_info` would look."""
    try:
        raise_for_status()
    except aiohttp.ClientResponseError as error:
        vars(error)[ATTRIBUTE] = info
        raise


class _Exchange(exchange.AsyncExchange):
    """It drains nothing: aiohttp reads ahead, and frees the connection at the body's end."""

    def __init__(self, ends_at: float | None, *args: Any) -> None:
        super().__init__(*args)
        if ends_at is not None:
            self.run.end_within(ends_at - time.monotonic())

    def origin(self) -> str:
        url = self.request.url
        return exchange.origin(url.scheme, url.host or "", url.port)

    def status(self) -> int | None:
        return None if self.response is None or self.error else int(self.response.status)

    def keep_bodies(self) -> list[Replay | None]:
        self.payloads = list(_payloads(self.request.body))
        known = (aiohttp.BytesPayload, aiohttp.IOBasePayload)
        for payload in self.payloads:
            # A payload that was sent before goes back to where it started, not where it is.
            if getattr(payload, "_start_position", None) is not None:
                payload._set_or_restore_start_position()
        return [keep(it._value) if isinstance(it, known) else None for it in self.payloads]

    def own_headers(self) -> Any:
        return self.request.headers

    async def transmit(self) -> Any:
        if parts := self.rewound():
            await self.request.close()  # Its writer may still be sending the last attempt's body.
            for payload, part in zip(self.payloads, parts, strict=True):
                payload._value = part
        if (seconds := self.run.timeout()) is None:
            return await self.send(self.request)
        with _loops.TimeLimit(seconds):
            return await self.send(self.request)

    async def discard(self) -> None:
        if (response := self.take_response()) is not None:
            response.close()

    def outcome(self) -> Any:
        response = super().outcome()
        if (info := vars(response).get(ATTRIBUTE)) is not None:
            own = response.raise_for_status
            response.raise_for_status = functools.partial(_mark_error, own, info)
        return response


def _middleware(rules: Rules, ends_at: float | None, request: Any, handler: Any) -> Any:
    body = request.body
    is_bytes = not body or (isinstance(body, aiohttp.BytesPayload) and type(body._value) is bytes)
    kind = functools.partial(_Exchange, ends_at)
    return exchange.relay_async(kind, rules, handler, None, request, is_bytes, _STATUS)


with warnings.catch_warnings():
    # Only a subclass can keep retrying when a request brings middlewares of its own.
    warnings.filterwarnings("ignore", "Inheritance class", DeprecationWarning)

    class ClientSession(aiohttp.ClientSession):
        """An `aiohttp.ClientSession` that retries, inside all of the user's middlewares."""

        ATTRS = aiohttp.ClientSession.ATTRS | {"_rules"}

        def __init__(
            self,
            *args: Any,
            retry: Policy | None = None,
            statuses: Iterable[int] | None = None,
            idempotency_key: bool = False,
            budget_key: str | Callable[[Any], object] | None = None,
            **options: Any,
        ) -> None:
            self._rules = Rules(retry, statuses, idempotency_key, budget_key)
            self._rules.plan.require_async()
            super().__init__(*args, **options)
            # aiohttp's own resend would run all our attempts a second time.
            self._retry_connection = False

        @property
        def retry(self) -> Policy:
            return self._rules.policy

        async def _request(self, *args: Any, **options: Any) -> aiohttp.ClientResponse:
            timeout = options.get("timeout", aiohttp.helpers.sentinel)
            timeout = self.timeout if timeout is aiohttp.helpers.sentinel else timeout
            total: Any = getattr(timeout, "total", timeout)
            ends_at = time.monotonic() + total if total and total > 0 else None
            own = options.get("middlewares")
            ours = functools.partial(_middleware, self._rules, ends_at)
            options["middlewares"] = (*((self._middlewares or ()) if own is None else own), ours)
            return await super()._request(*args, **options)
