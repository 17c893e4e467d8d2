"""Transfers over aiohttp. A body that resumes relies on the private `StreamReader._wait`."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from types import SimpleNamespace
from typing import Any

import aiohttp
from multidict import CIMultiDict

from ..._call import loops
from ..._errors.download import DownloadError
from ..aiohttp_exchange import Exchange
from ..rules import Rules
from ..transfer.body import AsyncTransfer, Chunks
from .calls import AsyncCalls
from .file import File

Send = Callable[..., Any]
_BUFFER = 2**16


class Wire:
    def status(self, response: Any) -> int:
        return int(response.status)

    def with_headers(self, request: Any, headers: dict[str, str]) -> Any:
        merged = request.headers.copy()
        merged.update(headers)
        return merged

    async def chunks(self, response: Any, decodes: bool) -> AsyncIterator[bytes]:
        if response._body is not None:  # A middleware has read it.
            yield response._body
        while chunk := await response.content.readany():
            yield chunk

    async def close(self, response: Any) -> None:
        response.close()

    def interruption(self, message: str) -> Exception:
        return aiohttp.ClientPayloadError(message)


class _Exchange(Exchange):
    async def buffer(self, response: Any, read: Send, seconds: float | None) -> Any:
        with loops.within(seconds):
            return await read(response)


def _transfer(send: Send, url: Any, target: Any, sink: Any, options: dict[str, Any]) -> Any:
    """`send` takes the options of a request, and makes it once."""
    headers = CIMultiDict[str](options.get("headers") or {})
    request = SimpleNamespace(method="GET", url=url, headers=headers, body=b"")
    decodes = options["auto_decompress"]

    def send_once(headers: Any) -> Any:
        return send(**options | {"headers": headers, "raise_for_status": False})

    return AsyncTransfer(Wire(), target, decodes, sink, request, send_once)


async def save(rules: Rules, send: Send, url: Any, file: File, options: dict[str, Any]) -> None:
    transfer = _transfer(send, url, "file", file, options | {"auto_decompress": False})
    transfer.request.headers.setdefault("Accept-Encoding", "identity")
    await AsyncCalls(_Exchange, rules, transfer).save(file)


class _NoSocket:
    def __getattr__(self, name: str) -> Any:
        return lambda *args, **options: None


class _Body(aiohttp.StreamReader):
    """It fetches a chunk whenever a read would wait for one."""

    def __init__(self, transfer: AsyncTransfer, chunks: Any, ends_at: float | None) -> None:
        protocol: Any = _NoSocket()
        super().__init__(protocol, _BUFFER, loop=asyncio.get_running_loop())
        self._transfer, self._chunks, self._ends_at = transfer, chunks, ends_at

    async def _wait(self, func_name: str) -> None:
        try:
            with loops.within(self._ends_at and self._ends_at - time.monotonic()):
                chunk = await anext(self._chunks, None)
        except BaseException:
            # The chunks have ended, which a later read must not take for the body's end.
            self.set_exception(aiohttp.ClientPayloadError("an earlier read was interrupted"))
            raise
        if (error := self.exception()) is not None:
            self._transfer.response.close()
            raise error
        if chunk is None:
            self.feed_eof()
        else:
            self.feed_data(chunk)

    def set_exception(self, *args: Any, **options: Any) -> None:
        """This is also how the response says that it is closed."""
        super().set_exception(*args, **options)
        self._transfer.last = self._transfer.last or self.exception()  # type: ignore[assignment]
        self._transfer.response.close()


def resume(
    rules: Rules, send: Send, options: dict[str, Any], ends_at: float | None, response: Any
) -> None:
    """Has the body of `response` go on where it broke."""
    content = response.content
    if type(content) is not aiohttp.StreamReader or content.is_eof() or content._cursor:
        return
    url = (*response.history, response)[0].url
    transfer = _transfer(send, url, "stream", unread := Chunks(), options)
    if transfer.can_resume(response):
        # Closing the response itself would end the body that it is about to get.
        connection = response.connection
        close = bool if connection is None else connection.close
        transfer.follow(SimpleNamespace(content=content, close=close, _body=None))
        response.content = _Body(
            transfer, AsyncCalls(_Exchange, rules, transfer).stream(unread), ends_at
        )


class Response(aiohttp.ClientResponse):
    """`read`, and so `text` and `json`, resume whether or not the session does."""

    resume: Callable[[Any], None] | None = None

    async def read(self) -> bytes:
        if self.resume is None or self.content.is_eof():
            return await super().read()
        self.resume(self)
        try:
            return await super().read()
        except DownloadError as error:
            raise aiohttp.ClientPayloadError(str(error)) from error
