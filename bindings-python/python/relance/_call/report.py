"""Logs and telemetry. Neither gets an argument, a header, a body, a path or an error's message."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from .._observe import state as _state
from .._observe.records import explained
from .._settings.functions import name_of

if TYPE_CHECKING:
    from .._call.call import Call

logger = logging.getLogger("relance")


def _subject(call: Call) -> str:
    origin = call.origin()
    text = call.name() if origin is None else f"{call.plan.name or ''} {origin}".strip()
    return text if text.isprintable() else repr(text)


def _attributes(call: Call, delay: float | None) -> dict[str, str | float]:
    kind = None if call.error is None else name_of(type(call.error))
    attributes: dict[str, str | float | None] = {
        "relance.name": call.name(),
        "relance.attempt": call.run.made(),
        "relance.delay_ms": None if delay is None else delay * 1000,
        "relance.reason": call.run.reason(),
        "error.type": kind and kind.removeprefix("builtins."),
        "http.response.status_code": call.status(),
        "relance.origin": call.origin(),
    }
    return {name: value for name, value in attributes.items() if value is not None}


def failed(call: Call, delay: float | None, log: bool) -> None:
    """Reports a retry that will follow `delay`, or with None a give-up."""
    attributes = _attributes(call, delay)
    if _state.telemetry is not None:
        _state.telemetry("relance.give_up" if delay is None else "relance.retry", attributes)
    if not log:
        return
    status = call.status()
    cause = f"status {status}" if status else attributes.get("error.type", "pending")
    facts = (_subject(call), call.run.made(), cause)
    if delay is None:
        why = explained(call.run.reason())
        logger.warning("%s: giving up after attempt %d (%s): %s", *facts, why, extra=attributes)
    else:
        logger.warning(
            "%s: attempt %d failed (%s); retrying in %.3f s", *facts, delay, extra=attributes
        )


def dry_spell(call: Call) -> None:
    message = "%s: the retry budget is dry, so calls back off together or give up"
    logger.warning(message, _subject(call), extra=_attributes(call, None))
