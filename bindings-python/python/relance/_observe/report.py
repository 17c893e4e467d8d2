"""Logs and telemetry. Neither gets an argument, a header, a body, a path or an error's message."""

import logging

from .._settings.functions import name_of
from . import state
from .records import Event, explained

logger = logging.getLogger("relance")
_MESSAGES = {
    "retry": "attempt {attempt} failed ({cause}); retrying in {delay:.3f} s",
    "give_up": "giving up after attempt {attempt} ({cause}): {why}",
    "dry_spell": "the retry budget is dry, so calls back off together or give up",
    "breaker": "the breaker is now {state}",
    "queued": "attempt {attempt} waited {delay:.3f} s in line",
    "throttled": "a call was lost to a rate limit;"
    " add rate_limit=relance.RateLimit() to pace every attempt",
    "hedge": "sending attempt {attempt} beside a slow one",
    "hedge_won": "the hedge succeeded first",
    "hedge_held": "a hedge was due, and is held back",
}


def report(event: Event, level: int, subject: str, origin: str | None, status: int | None) -> None:
    kind = None if event.error is None else name_of(type(event.error)).removeprefix("builtins.")
    known: dict[str, str | float | None] = {
        "relance.name": event.name,
        "relance.attempt": event.attempt,
        "relance.delay_ms": None if event.delay is None else event.delay * 1000,
        "relance.reason": event.reason,
        "relance.rate": event.rate,
        "relance.state": event.state,
        "error.type": kind,
        "http.response.status_code": status,
        "relance.origin": origin,
    }
    attributes = {name: value for name, value in known.items() if value is not None}
    if state.telemetry is not None:
        state.telemetry(event.kind, attributes)
    if logger.isEnabledFor(level):
        cause = f"status {status}" if status else kind or "pending"
        message = _MESSAGES[event.kind].format(
            **vars(event), cause=cause, why=explained(event.reason)
        )
        shown = subject if subject.isprintable() else repr(subject)
        logger.log(level, "%s: %s", shown, message, extra=attributes)
