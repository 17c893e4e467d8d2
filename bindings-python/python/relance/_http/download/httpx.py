"""Transfers over httpx and httpx2."""

import functools
from collections.abc import AsyncIterator, Iterator
from typing import Any

from ..httpcore import carefully
from ..httpx_exchange import Async, Blocking
from ..transfer.body import AsyncTransfer, BlockingTransfer, Chunks, Once
from ..transfer.httpx_wire import AsyncWire, Wire, twin_of
from .calls import AsyncCalls, BlockingCalls
from .file import File

#: The arguments of `download` that belong to `send`, and not to the request.
_SENDING = ("auth", "follow_redirects")


class _CarefulTransfer(AsyncTransfer):
    async def pull(self) -> None:
        await carefully(super().pull())


def _calls(client: Any, target: Any, sink: Any, request: Any, options: dict[str, Any]) -> Any:
    library, send = client._library, functools.partial(client.send, **options, stream=Once)
    if isinstance(client, library.AsyncClient):
        careful = _CarefulTransfer(AsyncWire(library), target, False, sink, request, send)
        return AsyncCalls(Async, client._rules, careful)
    transfer = BlockingTransfer(Wire(library), target, False, sink, request, send)
    return BlockingCalls(Blocking, client._rules, transfer)


def save(client: Any, url: Any, file: File, options: dict[str, Any]) -> Any:
    sending = {name: options.pop(name) for name in _SENDING if name in options}
    headers = client._library.Headers(options.pop("headers", None))
    headers.setdefault("Accept-Encoding", "identity")
    request = client.build_request("GET", url, headers=headers, **options)
    return _calls(client, "file", file, request, {"follow_redirects": True, **sending}).save(file)


@functools.cache
def _resuming_stream(library: Any) -> Any:
    class ResumingStream(library.SyncByteStream, library.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, transfer: Any, chunks: Any) -> None:
            self._transfer, self._chunks, self._first = transfer, chunks, transfer.response.stream

        @property
        def elapsed(self) -> Any:
            return self._first.elapsed  # This is where httpx2 keeps `Response.elapsed`.

        def __iter__(self) -> Iterator[bytes]:
            chunks: Iterator[bytes] = self._chunks
            return chunks

        def __aiter__(self) -> AsyncIterator[bytes]:
            chunks: AsyncIterator[bytes] = self._chunks
            return chunks

        def close(self) -> None:
            self._transfer.wire.close(self._transfer.response)

        async def aclose(self) -> None:
            await self._transfer.close(self._transfer.response)

    return ResumingStream


def resume(client: Any, request: Any, response: Any, options: dict[str, Any]) -> None:
    """Has the body of `response` go on where it broke."""
    if request.method != "GET" or type(request.stream) is not client._bytes or response.is_closed:
        return
    calls = _calls(client, "stream", unread := Chunks(), request, options)
    if calls.transfer.can_resume(response):
        calls.transfer.follow(twin_of(response))
        response.stream = _resuming_stream(client._library)(calls.transfer, calls.stream(unread))
