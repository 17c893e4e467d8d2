"""Reads from an error what happened, and to which request. The core says what follows."""

from __future__ import annotations

import errno
import functools
import traceback
from types import SimpleNamespace
from typing import TYPE_CHECKING

from .._errors.exceptions import CircuitOpen, TryAgain
from .._native import IDEMPOTENCY_KEY, Failure
from . import libraries as known

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .._native import _Fault, _Request

#: Chains of errors can loop.
LONGEST_CHAIN = 32
#: What is assumed of an error that shows no request.
_REPEATABLE: _Request = ("", None, True, True, False)
_UNREACHABLE = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)
_SQLITE_BUSY_OR_LOCKED = (5, 6)
_SENDING_FUNCTIONS = frozenset(function for _, function in known.SENDERS)
_FAULTS: dict[str | None, _Fault] = {
    known.NOT_SENT: "not_sent",
    known.INTERRUPTED: "interrupted",
    known.PERMANENT: "permanent",
}


@functools.lru_cache(maxsize=1024)
def _meaning_of_class(kind: Any) -> str | None:
    for base in kind.__mro__:
        if found := known.MEANINGS.get((str(base.__module__).partition(".")[0], base.__name__)):
            return found
    return None


def _meaning(error: object) -> str | None:
    kind: Any = type(error)
    return _meaning_of_class(kind)


def is_known(error: BaseException) -> bool:
    return _meaning(error) is not None


def _peek(subject: object, *path: str) -> Any:
    """httpx raises RuntimeError for a `request` that was never set."""
    try:
        for name in path:
            subject = getattr(subject, name, None)
    except Exception:
        return None
    return subject


def _cause(error: BaseException) -> BaseException | None:
    """Never `__context__`, which may be whatever else was being handled at the time."""
    if isinstance(error.__cause__, Exception):
        return error.__cause__
    package = type(error).__module__
    if package == "builtins" or not (_meaning(error) or package.startswith("httpcore")):
        return None
    for candidate in (_peek(error, "reason"), _peek(error, "kwargs"), *error.args):
        inner = candidate.get("error") if isinstance(candidate, dict) else candidate
        if isinstance(inner, Exception):
            return inner
    return None


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while len(chain) < LONGEST_CHAIN and (cause := _cause(chain[-1])) is not None:
        chain.append(cause)
    return chain


def _proxy_fault(error: BaseException) -> _Fault:
    """Whatever a proxy answers to CONNECT, the request has not left."""
    words = str(_peek(error, "status") or _peek(error, "original_error") or error)
    status = words.removeprefix("Tunnel connection failed: ")[:3]
    if status.isdecimal():
        failure = Failure.answered(_REPEATABLE, int(status), lambda _: None)
        return "permanent" if failure is None or failure.stop_reason() else "not_sent"
    # urllib3 also blames the proxy for a connection that broke later.
    return "interrupted"


def _own_fault(error: BaseException) -> _Fault | None:
    meaning = _meaning(error)
    if meaning == known.TLS:
        reason = str(_peek(error, "reason"))
        mismatched = any(part in reason for part in known.TLS_MISMATCHES)
        return "permanent" if mismatched else "interrupted"
    if meaning == known.SQLITE:
        code = _peek(error, "sqlite_errorcode")
        locked = code & 0xFF in _SQLITE_BUSY_OR_LOCKED if code else "is locked" in str(error)
        return "not_sent" if locked else "permanent"
    if meaning == known.WRAPPER and isinstance(_peek(error, "reason"), str):
        return "permanent" if error.args[0].startswith(("unknown url", "no host")) else None
    if type(error) is OSError and error.errno in _UNREACHABLE:
        return "interrupted"
    return _FAULTS.get(meaning)


def _chain_fault(chain: list[BaseException]) -> _Fault:
    error, *causes = chain
    if (own := _own_fault(error)) is not None:
        return own
    meaning = _meaning(error)
    below = _chain_fault(causes) if causes else "unknown"
    if meaning == known.CONNECTING:
        return "permanent" if below == "permanent" else "not_sent"
    if meaning == known.PROXY and below in ("unknown", "interrupted"):
        return _proxy_fault(error)
    return "interrupted" if meaning == known.NETWORK and below == "unknown" else below


def fault_of(error: BaseException) -> _Fault:
    return _chain_fault(_chain(error))


def _answer(error: BaseException) -> tuple[int, Any] | None:
    """The status and the headers of the response that `error` reports."""
    if (meaning := _meaning(error)) not in (known.AWS, known.STATUS):
        return None
    response = _peek(error, "response")
    if meaning == known.AWS and isinstance(response, dict):
        metadata = response.get("ResponseMetadata", {})
        code = response.get("Error", {}).get("Code")
        status = known.AWS_CODES.get(code) or metadata.get("HTTPStatusCode", 400)
        headers = metadata.get("HTTPHeaders")
    elif meaning == known.STATUS:
        source = error if response is None else response
        status = _peek(source, "status_code") or _peek(source, "status")
        headers = _peek(source, "headers")
    else:
        return None
    return (status, headers) if isinstance(status, int) and 0 < status < 1000 else None


def _senders(error: BaseException) -> Iterator[tuple[Any, Any]]:
    """Each request that `error` shows, with the responses that redirected to it."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if (function := frame.f_code.co_name) not in _SENDING_FUNCTIONS:
            continue
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if names := known.SENDERS.get((package, function)):
            variables = dict(frame.f_locals)
            request, hops = names
            yield variables.get(request) or SimpleNamespace(**variables), variables.get(hops)
    hops = _peek(error, "response", "history") or _peek(error, "history")
    yield _peek(error, "request") or _peek(error, "request_info"), hops


def _request(chain: list[BaseException]) -> _Request:
    found = _REPEATABLE
    for error in filter(is_known, chain):
        for request, hops in _senders(error):
            # Of a redirected call, what may have been applied is the first hop.
            first = next(iter(hops), None) if isinstance(hops, list | tuple) else None
            if redirected := first is not None:
                request = _peek(first, "request") or _peek(first, "request_info")
            method = getattr(request, "get_method", lambda r=request: _peek(r, "method"))()
            if isinstance(method, str) and (redirected or found is _REPEATABLE):
                found = (method, key_of(_peek(request, "headers")), False, True, redirected)
    return found


def header_reader(headers: Any) -> Callable[[str], str | None]:
    """Looks up lower-case names. Repeated headers are joined, where some `get`s give the first."""
    joined: dict[str, str] = {}
    for name, value in headers.items() if hasattr(headers, "items") else ():
        name = str(name).lower()
        text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
        joined[name] = f"{joined[name]}, {text}" if name in joined else text
    return joined.get


def key_of(headers: Any) -> str | None:
    return header_reader(headers)(IDEMPOTENCY_KEY)


def recognise(error: BaseException, idempotent: bool) -> Failure:
    if isinstance(error, TryAgain):
        return Failure.pending(error.after)
    if isinstance(error, CircuitOpen):
        return Failure.fault(_REPEATABLE, "not_sent", error.retry_after)
    chain = _chain(error)
    request = _REPEATABLE if idempotent else _request(chain)
    for link in chain:
        if (answer := _answer(link)) is not None:
            status, headers = answer
            failure = Failure.answered(request, status, header_reader(headers))
            return failure or Failure.fault(request, "permanent")
        if _own_fault(link):
            break
    return Failure.fault(request, _chain_fault(chain))
