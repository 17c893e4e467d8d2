"""The calls of a download and of a resumed stream, whose attempts follow redirects afresh."""

import asyncio
import functools
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

from ..._call import loops
from ..._errors.download import DownloadError
from ..._native import FIRST_ERROR_STATUS
from ..._observe.records import ATTRIBUTE, attached
from ..rules import Rules
from ..transfer.body import Chunks
from .file import File, refusal


def _refused(status: int) -> DownloadError:
    return refusal("status", f"status {status}", status)


class _Transferring:
    error: Any
    result: Any
    transfer: Any
    fail: Any
    raise_error: Any
    is_async: bool
    #: Checks a file that is whole, and moves it into place.
    finish: Any

    def may_send_twice(self) -> bool:
        return False

    def buffers(self) -> bool:
        return False

    def examine(self, is_late: bool = False) -> Any:
        if self.error is self.transfer.last:
            return self.fail(self.error, "permanent", False)
        base: Any = super()
        return base.examine(is_late)

    def check(self) -> Any:
        if self.finish is not None and self.transfer.is_whole:
            if self.is_async:
                return self._finish_async()
            with self._ending():
                self.finish()
        return self._judge()

    async def _finish_async(self) -> Any:
        with self._ending():
            await self.finish()
        return self._judge()

    @contextmanager
    def _ending(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.transfer.last = error

    def _judge(self) -> Any:
        transfer = self.transfer
        if isinstance(transfer.last, DownloadError) and transfer.last.problem == "status":
            transfer.last = _refused(transfer.wire.status(self.result))
        if transfer.last is not None and transfer.wire.status(self.result) < FIRST_ERROR_STATUS:
            self.error, self.result = transfer.last, None
            return self.examine()
        base: Any = super()
        step = base.check()
        self.failed = None  # The client has run its hooks on it, and stored its cookies.
        return step

    def outcome(self) -> Any:
        """What a fallback gives is no part of the body."""
        return self.result if self.error is None else self.raise_error()


@functools.cache
def _transferring(kind: Any) -> Any:
    return type(kind.__name__, (_Transferring, kind), {})


class Calls:
    """Runs exchanges of one `kind` for `transfer`. `send` stands in for the transfer's own."""

    def __init__(self, kind: Any, rules: Rules, transfer: Any, send: Any = None) -> None:
        self._kind, self._rules = _transferring(kind), rules.current()
        self.transfer, self._send = transfer, send or transfer.send

    def _exchange(self, finish: Any) -> Any:
        transfer = self.transfer
        exchange = self._kind.of(self._rules, self._send, transfer.read, transfer.request)
        exchange.transfer, exchange.finish = transfer, finish
        return exchange

    def _check(self, exchange: Any, response: Any) -> None:
        if (status := self.transfer.wire.status(response)) >= FIRST_ERROR_STATUS:
            error = _refused(status)
            vars(error)[ATTRIBUTE] = attached(response)  # Pickling drops the cause.
            raise error from exchange.status_error(response)


@contextmanager
def _naming_the_problem() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(problem := error.__cause__, DownloadError):
            vars(problem).update(vars(error))  # This is where `retry_info` looks.
            raise problem from None
        raise


class BlockingCalls(Calls):
    def _run(self, finish: Any = None) -> None:
        exchange = self._exchange(finish)
        with _naming_the_problem():
            response = exchange.complete("start")
        if response is not self.transfer.response:
            self.transfer.wire.close(response)
        self._check(exchange, response)

    def save(self, file: File) -> None:
        def finish() -> None:
            file.check()
            file.publish()

        with file:
            self._run(finish)

    def stream(self, unread: Chunks) -> Iterator[bytes]:
        transfer = self.transfer
        while unread or not transfer.is_whole:
            if unread:
                yield unread.popleft()
            elif transfer.broken is not None:
                self._run()
            else:
                try:
                    transfer.pull()
                except Exception as error:
                    transfer.wire.close(transfer.response)
                    transfer.note_break(error)


class AsyncCalls(Calls):
    async def _run(self, finish: Any = None) -> None:
        exchange = self._exchange(finish)
        with _naming_the_problem():
            response = await exchange.complete("start")
        if response is not self.transfer.response:
            await self.transfer.wire.close(response)
        self._check(exchange, response)

    async def save(self, file: File) -> None:
        async def finish() -> None:
            trio = loops.trio_of(loops.current_task())
            await (trio.to_thread.run_sync if trio else asyncio.to_thread)(file.check)
            if trio:
                await trio.lowlevel.checkpoint()  # Its threads hold a cancellation back.
            file.publish()

        with file:
            await self._run(finish)

    async def stream(self, unread: Chunks) -> AsyncIterator[bytes]:
        transfer = self.transfer
        while unread or not transfer.is_whole:
            if unread:
                yield unread.popleft()
            elif transfer.broken is not None:
                await self._run()
            else:
                try:
                    await transfer.pull()
                except Exception as error:
                    await transfer.close(transfer.response)
                    transfer.note_break(error)
