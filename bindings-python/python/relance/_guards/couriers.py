"""Runs a store's commands on the user's client, where they can block without holding anybody up."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread
from typing import Any, Protocol

#: The client's method, the script or its digest, the key, and the arguments.
Command = tuple[str, str, str, list[float]]
Reply = list[float] | BaseException
Deliver = Callable[[Reply], None]


class Courier(Protocol):
    @property
    def is_dormant(self) -> bool:
        """Whether it has nothing to run on until a call uses the guard."""
        ...

    def meet(self, loop: asyncio.AbstractEventLoop | None) -> None:
        """A call has used the guard, on this event loop."""

    def send(self, command: Command) -> None: ...

    def stop(self) -> None: ...


def _run(client: Any, command: Command) -> Any:
    method, script, key, arguments = command
    return getattr(client, method)(script, 1, key, *arguments)


class ThreadCourier:
    is_dormant = False

    def __init__(self, client: Any, deliver: Deliver) -> None:
        self._commands: SimpleQueue[Command | None] = SimpleQueue()
        Thread(target=self._serve, args=(client, deliver), name="relance", daemon=True).start()

    def _serve(self, client: Any, deliver: Deliver) -> None:
        while command := self._commands.get():
            try:
                deliver([float(text) for text in _run(client, command)])
            except Exception as error:
                deliver(error)

    def meet(self, loop: asyncio.AbstractEventLoop | None) -> None:
        pass

    def send(self, command: Command) -> None:
        self._commands.put(command)

    def stop(self) -> None:
        self._commands.put(None)


class NoEventLoopError(Exception):
    """An async client serves only calls on an asyncio loop."""


class LoopCourier:
    """An async client belongs to an event loop, so this has a task on that of the guard's calls."""

    def __init__(self, client: Any, deliver: Deliver) -> None:
        self._client, self._hand_over = client, deliver
        self._is_asking = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._commands: asyncio.Queue[Command | None] = asyncio.Queue()
        self._task: asyncio.Task[None] | None = None
        self._is_used_without_loop = False

    @property
    def is_dormant(self) -> bool:
        return not (self._is_used_without_loop or self._is_running())

    def _is_running(self) -> bool:
        return self._loop is not None and self._loop.is_running()

    def meet(self, loop: asyncio.AbstractEventLoop | None) -> None:
        if self._is_running():
            return
        self._is_used_without_loop = loop is None
        if loop is not None and loop is not self._loop:
            self.stop()
            if self._is_asking:
                self._deliver(NoEventLoopError())
            self._loop, self._commands = loop, asyncio.Queue()
            self._soon(self._start, self._commands)

    def _deliver(self, reply: Reply) -> None:
        self._is_asking = False
        self._hand_over(reply)

    def _start(self, commands: asyncio.Queue[Command | None]) -> None:
        self._task = asyncio.create_task(self._serve(commands), name="relance")

    async def _serve(self, commands: asyncio.Queue[Command | None]) -> None:
        try:
            while command := await commands.get():
                try:
                    self._deliver([float(text) for text in await _run(self._client, command)])
                except Exception as error:
                    self._deliver(error)
        finally:
            if commands is self._commands:
                self._loop = None

    def _soon(self, callback: Callable[[Any], None], argument: object) -> bool:
        if (loop := self._loop) is None:
            return False
        try:
            loop.call_soon_threadsafe(callback, argument)
        except RuntimeError:  # It is closed.
            return False
        return True

    def send(self, command: Command) -> None:
        self._is_asking = True
        if not self._soon(self._commands.put_nowait, command):
            self._deliver(NoEventLoopError())

    def stop(self) -> None:
        self._soon(self._commands.put_nowait, None)
