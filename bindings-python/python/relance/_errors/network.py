"""Reads the errors of sockets and HTTP libraries, and the frames of their tracebacks."""

from __future__ import annotations

import errno

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native import Facts, _FrameRow, _Variables

_REFUSED_TUNNEL = "Tunnel connection failed: "


def system(error: OSError, facts: Facts) -> None:
    if error.errno is not None:
        facts.code("System", errno.errorcode.get(error.errno))


def tls(error: Any, facts: Facts) -> None:
    facts.code("Tls", error.reason)


def proxy(error: Any, facts: Facts) -> None:
    """Only the message holds what the proxy answered to CONNECT."""
    status = str(getattr(error, "original_error", error)).removeprefix(_REFUSED_TUNNEL)[:3]
    if status.isdecimal():
        facts.response(int(status), {})


def urllib_error(error: Any, facts: Facts) -> None:
    reason = str(error.reason)
    if reason.startswith(("unknown url", "no host")):
        facts.link("Permanent")
    elif reason.startswith(_REFUSED_TUNNEL):
        facts.link("Proxy")
        proxy(reason, facts)


def _connecting(_: BaseException, facts: Facts, variables: _Variables) -> None:
    facts.connecting()


def _sending(_: BaseException, facts: Facts, variables: _Variables) -> None:
    request = variables.get("request") or variables.get("req")
    facts.exchange(request, variables.get("history") or variables.get("hist"))


def _reading(_: BaseException, facts: Facts, variables: _Variables) -> None:
    response = variables["self"]
    facts.exchange(getattr(response, "request_info", None) or response.request, response.history)


def _urllib_sending(_: BaseException, facts: Facts, variables: _Variables) -> None:
    request = variables["req"]
    facts.request(request.get_method(), request.headers, "newurl" in variables)


def _urllib3_sending(_: BaseException, facts: Facts, variables: _Variables) -> None:
    redirected = bool(variables.get("redirect_location"))
    facts.request(variables["method"], variables.get("headers"), redirected)


def _bare_reading(_: BaseException, facts: Facts, variables: _Variables) -> None:
    """The standard library's response, which urllib3's wraps, keeps only its request's method."""
    response = variables["self"]
    response = getattr(response, "_original_response", None) or response
    facts.request(response._method, None, False)


FRAMES: list[_FrameRow] = [
    ("aiohttp", "_request", _sending),
    ("aiohttp", "read", _reading),
    ("http", "connect", _connecting),
    ("http", "read read1 readinto readline", _bare_reading),
    ("httpx", "_send_handling_redirects", _sending),
    ("httpx", "iter_raw aiter_raw", _reading),
    ("httpx2", "_send_handling_redirects", _sending),
    ("httpx2", "iter_raw aiter_raw", _reading),
    ("requests", "send resolve_redirects", _sending),
    ("requests", "generate", _reading),
    ("urllib", "open http_error_302", _urllib_sending),
    ("urllib3", "connect", _connecting),
    ("urllib3", "request urlopen", _urllib3_sending),
    ("urllib3", "_raw_read read_chunked", _bare_reading),
]
