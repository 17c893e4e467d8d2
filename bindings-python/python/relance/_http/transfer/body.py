"""One body on its way to a sink. Its attempts are those of an exchange: `send`, and then `read`."""

from collections import deque
from collections.abc import Callable
from typing import Any, Literal, Protocol

from ..._errors.download import DownloadError
from ..._native import Download


class Once:
    """As a client's `stream` argument it is true, and turns the retries of each hop off."""


class Sink(Protocol):
    def restart(self, response: Any, /) -> None: ...

    def write(self, chunk: bytes, received: int, total: int | None, /) -> None: ...


class Chunks(deque[bytes]):
    """A sink in memory."""

    #: The response that they are the body of.
    response: Any = None

    def restart(self, response: Any) -> None:
        self.response = response
        self.clear()

    def write(self, chunk: bytes, *_: object) -> None:
        self.append(chunk)


class Wire(Protocol):
    """What differs between the libraries. `chunks` and `close` are async where the client is."""

    def status(self, response: Any) -> int: ...

    def with_headers(self, request: Any, headers: dict[str, str]) -> Any: ...

    def chunks(self, response: Any, decodes: bool) -> Any: ...

    def close(self, response: Any) -> Any: ...

    def interruption(self, message: str) -> Exception:
        """What the library raises for a body that was cut."""
        ...


class Transfer:
    def __init__(
        self,
        wire: Wire,
        target: Literal["stream", "buffer", "file"],
        decodes: bool,
        sink: Sink,
        request: Any,
        send: Callable[..., Any],
    ) -> None:
        self.wire, self.request, self._target = wire, request, target
        self._decodes, self._sink, self._send = decodes, sink, send
        self.machine = Download(target, decodes, request.headers.get("Range"), DownloadError)
        self.is_whole = False
        #: What broke a stream, which is the failure of the first attempt to resume it.
        self.broken: Exception | None = None
        #: An error that another attempt would not mend.
        self.last: Exception | None = None
        #: The reply that is being read, and its body.
        self.response: Any = None
        self._chunks: Any = None

    def send(self, request: Any, **options: Any) -> Any:
        if (broken := self.broken) is not None:
            self.broken = None
            raise broken
        return self._send(self.wire.with_headers(request, self.machine.headers()), **options)

    def begin(self, response: Any) -> bool:
        """Whether `response` holds a part of the body."""
        reply = self._ask(self.machine.reply, self.wire.status(response), response.headers)
        if reply == "restart":
            self._locally(self._sink.restart, response)
        return bool(reply != "other")

    def can_resume(self, first: Any) -> bool:
        return self.begin(first) and self.machine.can_resume()

    def note_break(self, error: Exception) -> None:
        if self.last is not None and self.last is not error:
            raise error
        self.broken = error

    def follow(self, response: Any) -> None:
        self.response, self._chunks = response, self.wire.chunks(response, self._decodes)

    def take(self, chunk: bytes | None) -> None:
        """None is the end of the reply."""
        machine = self.machine
        if chunk and (kept := self._ask(machine.take, chunk)):
            self._locally(self._sink.write, kept, machine.received(), machine.expected())
        if chunk is None or machine.has_enough():
            self._ask(machine.end)
            self.is_whole = True

    def _wants_more(self) -> bool:
        """An attempt reads a stream until it has got further, and any other body to its end."""
        return not (self.is_whole or (self._target == "stream" and self.machine.progressed()))

    def _ask(self, method: Callable[..., Any], *args: Any) -> Any:
        try:
            return method(*args)
        except DownloadError as error:
            if self.machine.may_pass:
                raise self.wire.interruption(str(error)) from error
            self.last = error
            raise

    def _locally(self, method: Callable[..., Any], *args: Any) -> None:
        """A full disk, or a mistake in the user's callback, is no reason to ask again."""
        try:
            method(*args)
        except Exception as error:
            self.last = error
            raise


class BlockingTransfer(Transfer):
    def pull(self) -> None:
        self.take(next(self._chunks, None))

    def read(self, response: Any) -> None:
        try:
            if not self.begin(response):
                return
            self.follow(response)
            while self._wants_more():
                self.pull()
        except BaseException as error:
            self.wire.close(response)
            if error is not self.last:
                raise
        if self.is_whole:
            self.wire.close(response)


class AsyncTransfer(Transfer):
    async def pull(self) -> None:
        self.take(await anext(self._chunks, None))

    async def close(self, response: Any) -> None:
        await self.wire.close(response)
        if self._chunks is not None and not self._chunks.ag_running:
            await self._chunks.aclose()

    async def read(self, response: Any) -> None:
        try:
            if not self.begin(response):
                return
            self.follow(response)
            while self._wants_more():
                await self.pull()
        except BaseException as error:
            await self.close(response)
            if error is not self.last:
                raise
        if self.is_whole:
            await self.close(response)
