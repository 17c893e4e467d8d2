"""One request to one URL, with its retries. A redirect starts another."""

from __future__ import annotations

import sys
import uuid
from collections.abc import Callable, Iterable
from typing import Any

from .._call import awaiting as _awaiting
from .._call import blocking as _blocking
from .._call.call import Call
from .._call.judge import is_cancellation, nested
from .._call.policy import Policy
from .._call.recognise import fault_of, header_reader, key_of
from .._guards.guards import Budget
from .._native import FIRST_ERROR_STATUS, IDEMPOTENCY_KEY, Failure, Statuses
from .._observe import state as _state
from .._observe.records import Event, attach
from .bodies import Replay

Send = Callable[..., Any]
_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
_BUDGET = Budget()
#: Sockets take a timeout of 0 to mean "do not block".
_SHORTEST_TIMEOUT = 0.001


class Rules:
    """A client's retry options, checked."""

    def __init__(
        self,
        retry: Policy | None,
        statuses: Iterable[int] | None,
        idempotency_key: bool,
        budget_key: str | Callable[[Any], object] | None,
    ) -> None:
        if not isinstance(retry, Policy | None):
            raise TypeError(f"retry must be a relance.Policy, got {retry!r}")
        if not isinstance(statuses, Iterable | None):
            raise TypeError(f"statuses must be a list of numbers, got {statuses!r}")
        if not isinstance(idempotency_key, bool):
            raise TypeError("idempotency_key must be True or False; send your own key as a header")
        if not (isinstance(budget_key, str | None) or callable(budget_key)):
            raise TypeError(f"budget_key must be text, or a function, got {budget_key!r}")
        self.policy = Policy() if retry is None else retry
        self.plan = self.policy._plan.with_default_budget(_BUDGET)
        self.plan.refuse("until", "an HTTP client", "poll with retry around the request")
        self._listed = None if statuses is None else list(statuses)
        self.statuses = None if self._listed is None else Statuses(self._listed)
        self.idempotency_key = idempotency_key
        self.budget_key = budget_key
        self.quick = self.plan.quick and not idempotency_key
        self.finish = self.plan.engine.finish_http

    def __reduce__(self) -> tuple[Any, ...]:
        return Rules, (self.policy, self._listed, self.idempotency_key, self.budget_key)


def origin(scheme: str, host: str, port: int | None) -> str:
    shown = f"[{host}]" if ":" in host else host
    return f"{scheme}://{shown}" + (
        "" if port in (None, _DEFAULT_PORTS.get(scheme)) else f":{port}"
    )


class Exchange(Call):
    """Each library fills in how to read its requests and responses, and how to make an attempt."""

    def __init__(
        self, rules: Rules, send: Send, read: Send | None, request: Any, mark: int | None = None
    ) -> None:
        """`read` buffers the body of a response, if the client was going to."""
        super().__init__(rules.plan, None, mark)
        self.rules, self.send, self.read, self.request = rules, send, read, request
        #: Ours to close, until it is handed to the caller.
        self.response: Any = None
        self.draining = False
        self.bodies = self.keep_bodies()
        self.keyed = False
        self.run.use_key(None)
        if rules.idempotency_key and not (key_of(request.headers) or "").strip():
            self.own_headers()[IDEMPOTENCY_KEY] = str(uuid.uuid4())

    def keep_bodies(self) -> list[Replay | None]:
        """The parts of the request's body, as they are now."""
        raise NotImplementedError

    def own_headers(self) -> Any:
        """The request's headers, after making sure that the caller does not share them."""
        raise NotImplementedError

    def drain(self) -> None:
        """Starts to read the body of `response`, and keeps it readable."""

    def status(self) -> int | None:
        return None if self.response is None or self.error else int(self.response.status_code)

    def name(self) -> str:
        return self.plan.name or "http"

    def time_limit(self) -> float | None:
        return None  # The attempt applies it, since it ends at the headers.

    def socket_timeout(self) -> float | None:
        seconds = self.run.timeout()
        return None if seconds is None else max(seconds, _SHORTEST_TIMEOUT)

    def rewound(self) -> list[Any] | None:
        """The parts of the body for a retry, or None if the request can go out as it is."""
        if self.run.made() == 1:
            return None
        return [body.rewound() for body in self.bodies if body is not None]

    def is_replayable(self) -> bool:
        return all(body is not None and body.intact() for body in self.bodies)

    def facts(self) -> tuple[str, str | None, bool, bool, bool]:
        method, key = self.request.method, key_of(self.request.headers)
        return method, key, self.plan.idempotent, self.is_replayable(), False

    def choose_budget(self) -> None:
        if not self.keyed:
            key = self.rules.budget_key
            self.run.use_key(str(key(self.request)) if callable(key) else key or self.origin())
            self.keyed = True

    def accepts(self, result: Any) -> bool:
        self.response, self.draining = result, False
        if (self.status() or 0) >= FIRST_ERROR_STATUS:
            return False
        if self.plan.engine.wants_key():
            self.choose_budget()
        self.run.succeed()
        if self.run.made() > 1:
            attach(result, self.run)
        self.response = None
        return True

    def decide(self, handled: BaseException | None = None) -> float | bool:
        if self.error is not None and is_cancellation(self.error, sys.exception()):
            return False
        self.choose_budget()
        return self.run.decide(self.judge(), self.plan.backoff)

    def judge(self) -> Failure:
        error, rule = self.error, self.plan.rule
        if error is None:
            status, header = self.status() or 0, header_reader(self.response.headers)
            failure = Failure.answered(self.facts(), status, header, self.rules.statuses)
            assert failure is not None
            return nested(failure, self.response, False, self.mark)
        failure = nested(Failure.fault(self.facts(), fault_of(error)), error, False, self.mark)
        # The user's rule can only narrow the HTTP rules.
        verdict = True if rule is None else rule.verdict(error)
        return failure if verdict else failure.under(verdict)

    def before_sleep(self, delay: float) -> None:
        if self.response is not None and not self.draining:
            self.draining = True
            self.drain()

    def admit(self) -> bool | float:
        if self.is_replayable():
            return super().admit()
        self.run.give_up("body_not_replayable")
        return False

    def event(self, delay: float | None) -> Event:
        event = super().event(delay)
        event.response = None if self.error else self.response
        return event

    def subject(self) -> object:
        return self.response if self.error is None else self.error

    def outcome(self) -> Any:
        if self.error is not None:
            return super().outcome()
        return self.take_response()

    def take_response(self) -> Any:
        response, self.response = self.response, None
        return response


class BlockingExchange(Exchange):
    def transmit(self) -> Any:
        """Sends the request, and returns the response once its headers have come."""
        raise NotImplementedError

    def discard(self) -> None:
        if (response := self.take_response()) is not None:
            response.close()

    def attempt(self) -> Any:
        self.discard()
        response = self.transmit()
        if self.read is not None:
            self.read(response)
        return response

    def complete(self) -> Any:
        try:
            return _blocking.run(self, self.attempt, (), {})
        finally:
            self.discard()


class AsyncExchange(Exchange):
    async def transmit(self) -> Any:
        """Sends the request, and returns the response once its headers have come."""
        raise NotImplementedError

    async def discard(self) -> None:
        raise NotImplementedError

    async def attempt(self) -> Any:
        await self.discard()
        response = await self.transmit()
        if self.read is not None:
            await self.read(response)
        return response

    async def complete(self) -> Any:
        try:
            return await _awaiting.run(self, self.attempt, (), {})
        finally:
            await self.discard()


def relay(
    kind: type[BlockingExchange],
    rules: Rules,
    send: Send,
    read: Send | None,
    request: Any,
    body_is_bytes: bool,
) -> Any:
    """Sends `request`. A first attempt that succeeds makes no Exchange, if the body needs none."""
    if not (body_is_bytes and rules.quick) or _state.inject:
        return kind(rules, send, read, request).complete()
    mark = _state.mark
    try:
        response = send(request)
        if read is not None:
            read(response)
    except BaseException as error:
        exchange = kind(rules, send, read, request, mark)
        exchange.error = error
    else:
        if rules.finish(response.status_code):
            return response
        exchange = kind(rules, send, read, request, mark)
        if exchange.accepts(response):
            return response
    return exchange.complete()


async def relay_async(
    kind: Callable[..., AsyncExchange],
    rules: Rules,
    send: Send,
    read: Send | None,
    request: Any,
    body_is_bytes: bool,
    status_of: Callable[[Any], int],
) -> Any:
    if not (body_is_bytes and rules.quick) or _state.inject:
        return await kind(rules, send, read, request).complete()
    mark = _state.mark
    try:
        response = await send(request)
        if read is not None:
            await read(response)
    except BaseException as error:
        exchange = kind(rules, send, read, request, mark)
        exchange.error = error
    else:
        if rules.finish(status_of(response)):
            return response
        exchange = kind(rules, send, read, request, mark)
        if exchange.accepts(response):
            return response
    return await exchange.complete()
