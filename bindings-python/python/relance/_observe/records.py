"""What a call tells about itself, and how that is attached to an error or a response."""

from dataclasses import dataclass
from typing import Any

from .._settings.types import CircuitState, Reason

ATTRIBUTE = "_relance"
_NOTE = "relance gave up after "
#: Chains of errors can loop.
LONGEST_CHAIN = 32


@dataclass
class RetryInfo:
    """How a call that met a failure ended. `reason` is None if a retry succeeded."""

    attempts: int
    reason: Reason | None
    retry_after: float | None
    waited: float


@dataclass
class Stats:
    """A policy's counts so far."""

    calls: int
    give_ups: dict[Reason, int]
    retries: int
    hedges: int
    hedges_won: int
    hedges_held: int
    #: The seconds that calls have spent in line for turns and slots.
    queued: float


@dataclass(repr=False, eq=False)
class Event:
    """What a hook gets. `attempt` has just failed; times are in seconds."""

    kind: str
    name: str
    attempt: int
    #: On a retry, the coming sleep. When queued, the time just spent in line.
    delay: float | None
    #: The sleeps before this event.
    waited: float
    #: The call's time in line so far, and how many calls a second were admitted there.
    queued: float
    rate: float | None
    reason: Reason | None
    #: The breaker's new state.
    state: CircuitState | None
    error: Exception | None = None
    #: In an HTTP client, the response that failed.
    response: Any = None
    #: When polling, the value that `until` did not accept.
    result: Any = None

    def __repr__(self) -> str:
        # People log events, and these three may hold secrets.
        hidden = ("error", "response", "result")
        fields = (
            f"{name}=<{type(it).__name__}>" if name in hidden else f"{name}={it!r}"
            for name, it in vars(self).items()
            if it is not None
        )
        return f"Event({', '.join(fields)})"


def attached(subject: object) -> Any:
    """What `attach` left on `subject`. What `raise_for_status()` raises speaks for its response."""
    own = getattr(subject, "__dict__", {})
    return own.get(ATTRIBUTE) or getattr(own.get("response"), "__dict__", {}).get(ATTRIBUTE)


def retry_info(error_or_response: object, /) -> RetryInfo | None:
    """How the call that gave this error or response went, or None if it never failed.

    An SDK's own error answers for the one that it was raised from.
    """
    for _ in range(LONGEST_CHAIN):
        if found := attached(error_or_response):
            return RetryInfo(*found[0])
        if not isinstance(error_or_response, BaseException):
            break
        error_or_response = error_or_response.__cause__
    return None


def attach(subject: object, info: tuple[Any, ...], nesting: object, is_news: bool) -> None:
    # A plain tuple survives pickle and json. `vars` gets past a frozen dataclass.
    vars(subject)[ATTRIBUTE] = (info, nesting)
    if not isinstance(subject, BaseException):
        return
    attempts, reason, _, waited = info
    notes = [note for note in vars(subject).get("__notes__", ()) if not str(note).startswith(_NOTE)]
    if is_news:
        count = "1 attempt" if attempts == 1 else f"{attempts} attempts"
        notes.append(f"{_NOTE}{count} and {round(waited, 3):g} s of waiting: {explained(reason)}")
    if notes or "__notes__" in vars(subject):
        vars(subject)["__notes__"] = notes


def explained(reason: Reason | None) -> str:
    fix = " (if repeating the request is safe, pass idempotent=True)"
    return f"{reason}{fix if reason == 'not_idempotent' else ''}"
