"""The calls of a download and of a resumed stream, whose attempts follow redirects afresh."""

import asyncio
import functools
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

from ..._call import loops
from ..._errors.download import DownloadError
from ..._native import FIRST_ERROR_STATUS
from ..rules import Rules
from ..transfer.body import Chunks
from .file import File, refusal


class _Transferring:
    error: Any
    result: Any
    raise_error: Any

    def may_send_twice(self) -> bool:
        return False

    def buffers(self) -> bool:
        return False

    def check(self) -> Any:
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

    def _exchange(self) -> Any:
        transfer = self.transfer
        exchange = self._kind.of(self._rules, self._send, transfer.read, transfer.request)
        exchange.transfer = transfer
        return exchange

    def _check(self, exchange: Any, response: Any) -> None:
        status, last = self.transfer.wire.status(response), self.transfer.last
        if status >= FIRST_ERROR_STATUS:
            raise refusal("status", f"status {status}", status) from exchange.status_error(response)
        if isinstance(last, DownloadError) and last.problem == "status":
            raise refusal("status", f"status {status}", status)
        if last is not None:
            raise last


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
    def _run(self) -> None:
        exchange = self._exchange()
        with _naming_the_problem():
            response = exchange.complete("start")
        if response is not self.transfer.response:
            self.transfer.wire.close(response)
        self._check(exchange, response)

    def save(self, file: File) -> None:
        with file:
            self._run()
            file.check()
            file.publish()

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
    async def _run(self) -> None:
        exchange = self._exchange()
        with _naming_the_problem():
            response = await exchange.complete("start")
        if response is not self.transfer.response:
            await self.transfer.wire.close(response)
        self._check(exchange, response)

    async def save(self, file: File) -> None:
        with file:
            await self._run()
            trio = loops.trio_of(loops.current_task())
            await (trio.to_thread.run_sync if trio else asyncio.to_thread)(file.check)
            if trio:
                await trio.lowlevel.checkpoint()  # Its threads hold a cancellation back.
            file.publish()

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
