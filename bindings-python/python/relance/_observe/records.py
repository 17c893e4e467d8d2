"""What a call tells about itself, and how that is attached to an error or a response."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from . import state as _state

if TYPE_CHECKING:
    from typing import Any

    from .._native import Run
    from .._settings.types import Reason

ATTRIBUTE = "_relance"
_NOTE = "relance gave up after "


class _Record:
    __slots__: tuple[str, ...] = ()

    def __init__(self, *values: object) -> None:
        for name, value in zip(self.__slots__, values, strict=True):
            setattr(self, name, value)

    def _shown(self, name: str) -> str:
        return repr(getattr(self, name))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={self._shown(name)}" for name in self.__slots__)
        return f"{type(self).__name__}({fields})"


class RetryInfo(_Record):
    """How a call that met a failure ended. `reason` is None if a retry succeeded."""

    __slots__ = ("attempts", "reason", "retry_after", "waited")
    attempts: int
    reason: Reason | None
    retry_after: float | None
    waited: float


class Stats(_Record):
    """A policy's counts so far."""

    __slots__ = ("calls", "give_ups", "retries")
    calls: int
    give_ups: dict[Reason, int]
    retries: int


class Event(_Record):
    """What `on_retry` and `on_give_up` get. `attempt` has just failed; times are in seconds."""

    __slots__ = ("attempt", "delay", "error", "name", "reason", "response", "result", "waited")
    attempt: int
    #: The coming sleep, or None when giving up.
    delay: float | None
    error: Exception | None
    name: str
    reason: Reason | None
    #: In an HTTP client, the response that failed.
    response: Any
    #: When polling, the value that `until` did not accept.
    result: Any
    #: The sleeps before this event.
    waited: float

    def _shown(self, name: str) -> str:
        value = getattr(self, name)
        # People log events, and these three may hold secrets.
        hidden = name in ("error", "response", "result") and value is not None
        return f"<{type(value).__name__}>" if hidden else repr(value)


def _attached(subject: object) -> Any:
    return getattr(subject, "__dict__", {}).get(ATTRIBUTE)


def _found(subject: object) -> Any:
    """What `raise_for_status()` raises speaks for its response."""
    attached = _attached(subject)
    if attached is None and isinstance(subject, BaseException):
        return _attached(vars(subject).get("response"))
    return attached


def retry_info(error_or_response: object, /) -> RetryInfo | None:
    """How the call that gave this error or response went, or None if it never failed."""
    found = _found(error_or_response)
    return found and RetryInfo(*found[2:])


def given_up_since(subject: object, mark: int) -> Reason | None:
    """Why a call that ended after `mark` gave up on `subject`, if one did."""
    found = _found(subject)
    if found is None:
        return None
    process, its_mark, _, reason, _, _ = found
    # Another process has marks of its own, and its error has only just been unpickled.
    return reason if its_mark > mark or process != os.getpid() else None


def attach(subject: object, run: Run) -> None:
    # A plain tuple survives pickle and json. `vars` gets past a frozen dataclass.
    _state.mark = mark = _state.mark + 1
    attempts, reason, waited = run.made(), run.reason(), run.waited()
    vars(subject)[ATTRIBUTE] = (os.getpid(), mark, attempts, reason, run.retry_after(), waited)
    if not isinstance(subject, BaseException):
        return
    notes = [note for note in getattr(subject, "__notes__", ()) if not str(note).startswith(_NOTE)]
    if is_news(run):
        count = "1 attempt" if attempts == 1 else f"{attempts} attempts"
        notes.append(f"{_NOTE}{count} and {round(waited, 3):g} s of waiting: {explained(reason)}")
    if notes or hasattr(subject, "__notes__"):
        vars(subject)["__notes__"] = notes


def is_news(run: Run) -> bool:
    """A first attempt that fails permanently would have ended the same way without us."""
    return run.made() != 1 or run.reason() != "permanent"


def explained(reason: Reason | None) -> str:
    fix = " (if repeating the request is safe, pass idempotent=True)"
    return f"{reason}{fix if reason == 'not_idempotent' else ''}"
