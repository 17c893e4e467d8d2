"""The same policy in each library: 4 attempts on ConnectionError, with jittered doubling delays."""

import logging
import time
from collections.abc import Callable
from typing import Any

import backoff
import stamina
import tenacity

import relance


def silence() -> None:
    """Turns off blocking sleeps and logs, the same for all."""
    time.sleep = lambda _: None
    stamina.instrumentation.set_on_retry_hooks([])
    logging.getLogger("relance").setLevel(logging.ERROR)


def tenacity_options(deadline: float | None = None) -> dict[str, Any]:
    attempts = tenacity.stop_after_attempt(4)
    return {
        "retry": tenacity.retry_if_exception_type(ConnectionError),
        "stop": attempts | tenacity.stop_after_delay(deadline) if deadline else attempts,
        "wait": tenacity.wait_random_exponential(0.5, 30),
    }


def decorators(deadline: float | None = None) -> dict[str, Callable[[Any], Any]]:
    return {
        "relance": relance.retry(on=ConnectionError, deadline=deadline),
        "backoff": backoff.on_exception(
            backoff.expo, ConnectionError, max_tries=4, max_time=deadline, logger=None
        ),
        "stamina": stamina.retry(on=ConnectionError, attempts=4, timeout=deadline),
        "tenacity": tenacity.retry(**tenacity_options(deadline)),
    }


def wrapped(function: Any, deadline: float | None = None) -> dict[str, Any]:
    return {name: decorate(function) for name, decorate in decorators(deadline).items()}
