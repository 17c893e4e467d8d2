"""Retries that are bounded and jittered, and never duplicate a request or start a storm."""

from ._block import Attempt
from ._errors.exceptions import BulkheadFull, CircuitOpen, GaveUp, TryAgain
from ._guards import Breaker, Budget, Bulkhead
from ._policy import Policy, retry
from ._records import Event, RetryInfo, Stats, retry_info
from ._rule import transient

__all__ = [
    "Attempt",
    "Breaker",
    "Budget",
    "Bulkhead",
    "BulkheadFull",
    "CircuitOpen",
    "Event",
    "GaveUp",
    "Policy",
    "RetryInfo",
    "Stats",
    "TryAgain",
    "retry",
    "retry_info",
    "transient",
]

# Importing `typing` would take longer than importing all of relance.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import aiohttp as aiohttp
    from . import httpx as httpx
    from . import httpx2 as httpx2
    from . import otel as otel
    from . import requests as requests
    from . import testing as testing
else:

    def __getattr__(name: str) -> object:
        if name in ("aiohttp", "httpx", "httpx2", "otel", "requests", "testing"):
            return __import__(f"{__name__}.{name}", fromlist=["*"])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
