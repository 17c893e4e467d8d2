"""Exchanges over aiohttp. They rely on private parts of its requests and payloads."""

import asyncio
import copy
import functools
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from operator import attrgetter
from typing import Any

import aiohttp
from aiohttp.base_protocol import BaseProtocol

from .._call import loops, nesting
from .._call.cancellation import is_cancellation
from .._native import FIRST_ERROR_STATUS, IDEMPOTENCY_KEY
from .._observe.records import ATTRIBUTE
from . import cookies, exchange
from .bodies import Replay, keep
from .held import CUT, START, Held
from .rules import Rules

#: When the `ClientTimeout.total` of the request that is being made ends.
ENDS_AT: ContextVar[float | None] = ContextVar("relance.total", default=None)
#: The exchange that is sending, and any response that this attempt's middlewares have been given.
_SENDING: ContextVar[tuple["Exchange", list[Any]]] = ContextVar("relance.middlewares")
#: What a middleware can change of a request, besides its URL and headers.
_CHANGEABLE = ("method", "_body", "chunked", "compress")


def _payloads(body: Any) -> Iterator[Any]:
    if isinstance(body, aiohttp.MultipartWriter):
        for part, _, _ in body:
            yield from _payloads(part)
    elif isinstance(body, aiohttp.Payload):
        yield body


def _is_bytes(body: Any) -> bool:
    return not body or (isinstance(body, aiohttp.BytesPayload) and type(body._value) is bytes)


def _mark_error(raise_for_status: Callable[[], None], info: object) -> None:
    """aiohttp's error does not keep its response, where `retry_info` would look."""
    try:
        raise_for_status()
    except aiohttp.ClientResponseError as error:
        vars(error)[ATTRIBUTE] = info
        raise


class Exchange(exchange.AsyncExchange):
    status_of = attrgetter("status")
    _start = b""
    _cookies: frozenset[str] = frozenset()
    #: Each error that a middleware raised once the server had answered, and that answer.
    _overruled: tuple[tuple[Exception, Any], ...] = ()

    async def complete(self, step: Any) -> Any:
        self._url, self._headers = self.request.url, self.request.headers.copy()
        self._given = {name: getattr(self.request, name, None) for name in _CHANGEABLE}
        #: The first key that came out of the middlewares, for each method and path.
        self.keys: dict[object, str] = {}
        if (ends_at := ENDS_AT.get()) is not None:
            self.end_within(ends_at - time.monotonic())
        response = await super().complete(step)
        if response is self.result and self.stake():
            response.content.on_eof(nesting.stake(self.around, self.stake()))
        if (info := vars(response).get(ATTRIBUTE)) is not None:
            own = response.raise_for_status
            response.raise_for_status = functools.partial(_mark_error, own, info)
        return response

    def origin(self) -> str:
        url = self.request.url
        return exchange.origin(url.scheme, url.host or "", url.port)

    def status_error(self, response: Any) -> Exception:
        """`raise_for_status` would release the response."""
        error = aiohttp.ClientResponseError(
            response.request_info,
            response.history,
            status=response.status,
            message=response.reason,
            headers=response.headers,
        )
        vars(error)[ATTRIBUTE] = vars(response).get(ATTRIBUTE)
        return error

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

    def may_send_twice(self) -> bool:
        return _is_bytes(self.request.body)

    def hide_key(self, response: Any) -> None:
        self.request.headers.pop(IDEMPOTENCY_KEY, None)

    async def transmit(self) -> Any:
        request = self.request
        if self.attempt > 1 and _is_bytes(self._given["_body"]):
            # A hedge's original is still using its writer.
            request = copy.copy(request)
            vars(request).pop("_ClientRequest__writer", None)
        elif parts := self.rewound():
            await self.request.close()  # Its writer may still be sending the last attempt's body.
            for payload, part in zip(self.payloads, parts, strict=True):
                payload._value = part
        if self.attempt > 1:
            self.renew(request)
        answer: list[Any] = []
        token = _SENDING.set((self, answer))
        with loops.within(self.time_limit()):
            try:
                return await self.send(request)
            except Exception as error:
                if answer and error is not answer[0].content.exception():
                    self._overruled += ((error, answer[0]),)
                raise
            finally:
                nesting.reset(token)

    def examine(self, is_late: bool = False) -> Any:
        """A middleware's own refused connection does not mean that the request never left."""
        error, overruled = self.error, self._overruled
        self._overruled = tuple(it for it in overruled if it[0] is not error)
        if (answer := next((it[1] for it in overruled if it[0] is error), None)) is None:
            return super().examine(is_late)
        if answer.status < FIRST_ERROR_STATUS or is_cancellation(error, self.handled()):
            self.raise_error()
        self.note_inner_calls(error)
        return self.fail_with_status(answer.status, answer.headers, self.rules.statuses)

    def renew(self, request: Any) -> None:
        request.url, request.headers = self._url, self._headers.copy()
        vars(request).update(self._given)
        response, self.failed = self.failed, None
        if response is not None and (given := response.headers.getall("set-cookie", ())):
            request.session.cookie_jar.update_cookies_from_headers(given, self._url)
            self._cookies |= cookies.names_in(given)
        if self._cookies:
            stored = request.session.cookie_jar.filter_cookies(self._url)
            cookies.renew(request.headers, set(self._cookies), stored.output([], "", ";"))
        self.request = request

    async def hold(self, seconds: float | None, is_cut: bool) -> None:
        response, held = self.result, Held(is_cut)
        try:
            with loops.within(seconds):
                while chunk := await response.content.readany():
                    held.add(chunk)
        except Exception as error:
            is_ours = is_cut and type(error) is TimeoutError
            held.error = aiohttp.ClientPayloadError(CUT) if is_ours else error
        body, loop = b"".join(held.chunks), asyncio.get_running_loop()
        self._start = body[:START]
        response.content = aiohttp.StreamReader(BaseProtocol(loop), len(body) + 1, loop=loop)
        if held.error is None:
            response.content.feed_data(body)
            response.content.feed_eof()
        else:
            response.content.set_exception(held.error)
            response.close()

    def body_start(self) -> bytes:
        return self._start

    async def discard(self, result: Any) -> None:
        if result is not None:
            result.close()


async def innermost(request: Any, handler: Any) -> Any:
    """Sees what the user's middlewares send, and what they get."""
    sending, answer = _SENDING.get()
    if IDEMPOTENCY_KEY in request.headers:
        target = request.method, request.url.with_query(None)  # They may send other requests too.
        key = sending.keys.setdefault(target, request.headers[IDEMPOTENCY_KEY])
        request.headers[IDEMPOTENCY_KEY] = key
    answer.clear()
    answer.append(response := await handler(request))
    return response


def relay(rules: Rules, has_middlewares: bool, request: Any, handler: Any) -> Any:
    """A middleware changes the request that it is given, which a retry must have as it was."""
    is_quick = _is_bytes(request.body) and not has_middlewares
    return exchange.relay_async(Exchange, rules, handler, None, request, is_quick)
