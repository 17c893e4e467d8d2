"""Retries that are bounded and jittered, and never duplicate a request or start a storm."""

from typing import TYPE_CHECKING

from ._call.block import Attempt
from ._call.policy import Policy, retry
from ._errors.download import DownloadError
from ._errors.exceptions import BulkheadFull, CircuitOpen, GaveUp, RateLimited, TryAgain
from ._guards.guards import Breaker, Budget, Bulkhead, Hedge, RateLimit
from ._native import transient
from ._observe.records import Event, RetryInfo, Stats, retry_info

__all__ = [
    "Attempt",
    "Breaker",
    "Budget",
    "Bulkhead",
    "BulkheadFull",
    "CircuitOpen",
    "DownloadError",
    "Event",
    "GaveUp",
    "Hedge",
    "Policy",
    "RateLimit",
    "RateLimited",
    "RetryInfo",
    "Stats",
    "TryAgain",
    "retry",
    "retry_info",
    "transient",
]

# Each of these needs its extra.
if TYPE_CHECKING:
    from . import aiohttp as aiohttp
    from . import httpx as httpx
    from . import httpx2 as httpx2
    from . import otel as otel
    from . import redis as redis
    from . import requests as requests
    from . import testing as testing
else:

    def __getattr__(name: str) -> object:
        if name in ("aiohttp", "httpx", "httpx2", "otel", "redis", "requests", "testing"):
            return __import__(f"{__name__}.{name}", fromlist=["*"])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
