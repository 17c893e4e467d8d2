"""One request to one URL, with its retries. A redirect starts another."""

import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager
from operator import attrgetter
from typing import Any, Self

from .._call import awaiting, blocking, hedging, nesting
from .._call.call import Call
from .._native import FIRST_ERROR_STATUS, IDEMPOTENCY_KEY
from .._observe import state
from .._observe.records import Event, attach
from .._observe.report import report
from .bodies import Replay
from .held import is_short
from .rules import Rules
from .transfer import buffer

Send = Callable[..., Any]
_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
#: Sockets take a timeout of 0 to mean "do not block".
_SHORTEST_TIMEOUT = 0.001


def origin(scheme: str, host: str, port: int | None) -> str:
    shown = f"[{host}]" if ":" in host else host
    is_default = port in (None, _DEFAULT_PORTS.get(scheme))
    return f"{scheme}://{shown}" if is_default else f"{scheme}://{shown}:{port}"


def keep_key(first: Any, retry: Any) -> Any:
    """An auth or a hook may draw a key each time, and under another key a retry is a duplicate."""
    if (key := first.headers.get(IDEMPOTENCY_KEY)) is not None:
        retry.headers[IDEMPOTENCY_KEY] = key
    return retry


class Exchange(Call):
    """Each library fills in how to read its messages, and how to make an attempt.

    `result` is the response, which is ours to close until it is handed to the caller.
    """

    rules: Rules
    send: Any
    #: Buffers the body of a success, if the client was going to. It may give the whole response.
    read: Send | None
    request: Any
    #: The request as it was given, if ours has a key added.
    unkeyed: Any = None
    bodies: list[Replay | None]
    #: The last response that failed, until the next attempt has dealt with it.
    failed: Any = None
    #: The body that the attempts are putting together.
    transfer: Any = None
    #: What the user's hooks or auth raised, which is no failure of the attempt.
    hooks_error: Exception | None = None
    IS_ASYNC = False
    status_of: Any = attrgetter("status_code")

    @classmethod
    def of(cls, rules: Rules, send: Send, read: Send | None, request: Any) -> Self:
        rules = rules.current()
        self = cls(rules.plan, None, nesting.LIMIT.get(), cls.IS_ASYNC)
        self.rules, self.send, self.read, self.request = rules, send, read, request
        self.bodies = self.keep_bodies()
        origin, key = self.origin(), rules.budget_key
        place = origin, str(key(request)) if callable(key) else key or origin
        adds_key, replayable = rules.idempotency_key, self.is_replayable()
        if self.describe(request.method, request.headers, replayable, adds_key, place):
            self.unkeyed = request
            self.own_headers()[IDEMPOTENCY_KEY] = str(uuid.uuid4())
        if rules.plan.hedge and not self.may_send_twice():
            self.never_hedge()
        if rules.plan.costs:
            self.price((request,), {})
        return self

    def origin(self) -> str:
        raise NotImplementedError

    def keep_bodies(self) -> list[Replay | None]:
        """The parts of the request's body, as they are now."""
        raise NotImplementedError

    def own_headers(self) -> Any:
        """The request's headers, after making sure that the caller does not share them."""
        raise NotImplementedError

    def hide_key(self, response: Any) -> None:
        """Should the body be cut, an outer attempt would take our key for one that it repeats."""
        response.request = self.unkeyed

    def status_error(self, response: Any) -> Exception:
        """What the library's `raise_for_status` raises."""
        try:
            response.raise_for_status()
        except Exception as error:
            return error
        return OSError(f"status {self.status_of(response)}")  # requests knows none from 600 up.

    def body_start(self) -> bytes:
        """The first decoded bytes of the body that has been held."""
        raise NotImplementedError

    def name(self) -> str:
        return self.plan.name or "http"

    def time_limit(self) -> float | None:
        """The seconds until the headers must have come."""
        return self.limit and max(self.limit.left(), _SHORTEST_TIMEOUT)

    def rewound(self) -> list[Any] | None:
        """The parts of the body for a retry, or None if the request can go out as it is."""
        if self.attempt == 1 or not self.bodies:
            return None
        return [it.rewound() for it in self.bodies if it is not None]

    def is_replayable(self) -> bool:
        return not self.bodies or all(it is not None and it.intact() for it in self.bodies)

    def may_send_twice(self) -> bool:
        return all(body is not None and not body.is_shared for body in self.bodies)

    def note_inner_calls(self, subject: object) -> None:
        if self.mark != state.mark:
            for found in nesting.inside(subject, self.mark, {}, True):
                self.note_inner(*found)

    def examine(self, is_late: bool = False) -> Any:
        if self.error is self.hooks_error:
            self.raise_error()
        self.transfer = self.transfer or buffer.take_over(self, self.sender())
        if self.transfer is not None and self.transfer.machine.progressed():
            self.progress()
        return super().examine(is_late)

    def sender(self) -> Any:
        """What has the library's own function as `send`."""
        return self

    def buffers(self) -> bool:
        return self.read is not None

    def check(self) -> Any:
        response = self.result
        if self.rules.plan.rate_limit:
            self.read_quotas(response.headers)
        if (status := self.status_of(response)) >= FIRST_ERROR_STATUS:
            self.failed = response
            self.note_inner_calls(response)
            return self.fail_with_status(status, response.headers, self.rules.statuses)
        if self.unkeyed is not None and self.read is None:
            self.hide_key(response)
        step = self.succeed()
        if (info := self.info())[0] > 1:
            attach(response, info, None, False)
        return step

    def body_held(self) -> Any:
        return self.body_read(self.body_start() if self.wants_body() else b"")

    def is_worth_holding(self) -> bool:
        """Whether a response that goes to the caller can be read ahead with no harm."""
        return self.buffers() or is_short(self.result.headers)

    def ask_predicate(self) -> Any:
        if self.error is not None:
            return super().ask_predicate()
        # Classes say which errors to repeat, and `statuses` which responses.
        return self.hear(bool(self.plan.classes or self.plan.on(self.status_error(self.result))))

    def woke(self) -> Any:
        return Call.woke(self) if self.is_replayable() or not self.info()[0] else self.body_lost()

    def tell(self, event: Event) -> None:
        event.response = response = self.result
        subject = f"{self.plan.name or ''} {self.origin()}".strip()
        status = None if response is None else self.status_of(response)
        report(event, self.level, subject, self.origin(), status)

    def subject(self) -> object:
        return self.result if self.error is None else self.error

    def outcome(self) -> Any:
        if self.error is not None:
            return super().outcome()
        if self.plan.fallback is None or self.info()[1] == "permanent":
            return self.result
        return self.plan.fallback(self.status_error(self.result))


class BlockingExchange(Exchange):
    def transmit(self) -> Any:
        """Sends the request, and returns the response once its headers have come."""
        raise NotImplementedError

    def reading(self, response: Any, seconds: float | None) -> AbstractContextManager[None]:
        """Reads of `response` inside it time out once `seconds` have passed."""
        raise NotImplementedError

    def hold(self, seconds: float | None, is_cut: bool) -> None:
        """Moves the response's body into memory, and frees its connection."""
        raise NotImplementedError

    def read_body(self) -> Any:
        within = self.detail
        if self.result is None or (within is None and not self.is_worth_holding()):
            return self.body_read(b"")
        self.hold(self.time_left() if within is None else within, within is not None)
        return self.body_held()

    def send_once(self) -> Any:
        response = self.transmit()
        if self.read is not None:
            with self.reading(response, self.time_left()):
                whole = self.read(response)
                return response if whole is None else whole
        return response

    def complete(self, step: Any) -> Any:
        if (plan := self.rules.plan).hedge or plan.async_hook:
            plan.require_blocking()  # A transport serves clients of both kinds.
        response = None
        try:
            given = blocking.drive(self, step, self.send_once, (), {})
            if given is self.result and self.buffers() and (left := self.time_left()) is not None:
                self.hold(left, False)
            return (response := given)
        finally:
            if self.result is not None and self.result is not response:
                self.result.close()


class AsyncExchange(Exchange):
    IS_ASYNC = True

    async def transmit(self) -> Any:
        raise NotImplementedError

    async def buffer(self, response: Any, read: Send, seconds: float | None) -> Any:
        raise NotImplementedError

    async def hold(self, seconds: float | None, is_cut: bool) -> None:
        raise NotImplementedError

    async def read_body(self) -> Any:
        within = self.detail
        if self.result is None or (within is None and not self.is_worth_holding()):
            return self.body_read(b"")
        await self.hold(self.time_left() if within is None else within, within is not None)
        return self.body_held()

    async def send_once(self) -> Any:
        # An outer attempt may be judged before this task has heard that it is cancelled.
        settle = nesting.stake(self.around, self.stake())
        try:
            response = await self.transmit()
            if self.read is not None:
                whole = await self.buffer(response, self.read, self.time_left())
                return response if whole is None else whole
            return response
        finally:
            settle()

    async def complete(self, step: Any) -> Any:
        self.around = nesting.SCOPE.get()
        response, drive = None, (hedging if self.plan.hedge else awaiting).drive
        try:
            given = await drive(self, step, self.send_once, (), {})
            if given is self.result and self.buffers() and (left := self.time_left()) is not None:
                await self.hold(left, False)
            return (response := given)
        finally:
            if self.result is not response:
                await self.discard(self.result)


def relay(
    kind: type[BlockingExchange],
    rules: Rules,
    send: Send,
    read: Send | None,
    request: Any,
    body_is_bytes: bool,
) -> Any:
    """Sends `request`. A first attempt that succeeds makes no Exchange, if the body needs none."""
    if not (body_is_bytes and rules.quick) or state.inject or nesting.LIMIT.get():
        return kind.of(rules, send, read, request).complete("start")
    mark = state.mark
    try:
        response = send(request)
        if read is not None:
            read(response)
    except BaseException as error:
        exchange = kind.of(rules, send, read, request)
        step = exchange.raised(error, mark, state.mark)
    else:
        if rules.finish(response.status_code):
            return response
        exchange = kind.of(rules, send, read, request)
        step = exchange.returned(response, mark)
    return exchange.complete(step)


async def relay_async(
    kind: type[AsyncExchange],
    rules: Rules,
    send: Send,
    read: Send | None,
    request: Any,
    body_is_bytes: bool,
) -> Any:
    if not (body_is_bytes and rules.quick) or state.inject or nesting.LIMIT.get():
        return await kind.of(rules, send, read, request).complete("start")
    mark = state.mark
    try:
        response = await send(request)
        if read is not None:
            await read(response)
    except BaseException as error:
        exchange = kind.of(rules, send, read, request)
        step = exchange.raised(error, mark, state.mark)
    else:
        if rules.finish(kind.status_of(response)):
            return response
        exchange = kind.of(rules, send, read, request)
        step = exchange.returned(response, mark)
    return await exchange.complete(step)
