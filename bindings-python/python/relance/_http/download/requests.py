"""Transfers over requests."""

from typing import Any

import requests
import urllib3
from requests.structures import CaseInsensitiveDict

from ..requests_exchange import Exchange, Sender
from ..transfer.body import BlockingTransfer, Chunks, Once
from ..transfer.requests_wire import WIRE, raw_of
from .calls import BlockingCalls
from .file import File


def _calls(session: Any, transfer: BlockingTransfer, options: dict[str, Any]) -> BlockingCalls:
    adapter = requests.Session.get_adapter(session, transfer.request.url)
    sender = Sender(adapter, transfer.send, options | {"stream": Once})
    return BlockingCalls(Exchange, session._rules, transfer, sender)


def save(session: Any, url: str, file: File, options: dict[str, Any]) -> None:
    headers = CaseInsensitiveDict[Any](options.pop("headers", None))
    headers.setdefault("Accept-Encoding", "identity")
    headers.setdefault("Range", session.headers.get("Range"))

    def send(request: Any, **options: Any) -> Any:
        return session.get(url, headers={**headers, **request.headers}, **options)

    # None takes one of the session's headers away.
    given = {name: value for name, value in headers.items() if value is not None}
    request = requests.Request("GET", url, given).prepare()
    _calls(session, BlockingTransfer(WIRE, "file", False, file, request, send), options).save(file)


def resume(session: Any, request: Any, response: Any, options: Any) -> None:
    """Has the body of `response` go on where it broke."""
    raw = response.raw
    is_unread = isinstance(raw, urllib3.HTTPResponse) and not raw.tell()
    if request.method != "GET" or request.body is not None or not is_unread:
        return
    transfer = BlockingTransfer(WIRE, "stream", False, unread := Chunks(), request, session.send)
    if transfer.can_resume(response):
        first = requests.Response()
        first.raw = raw
        transfer.follow(first)
        chunks = _calls(session, transfer, options).stream(unread)
        response.raw = raw_of(chunks, raw, lambda: transfer.response.close())
