"""An error's body, moved into memory so that its connection is free while the call waits."""

from collections.abc import Iterator
from typing import Any

from .._native import ERROR_BODY_LIMIT

CUT = (
    "relance closed the body of this response before a retry, since it was over 1 MiB or slow,"
    " and the retry was then refused"
)
#: Enough to hold an API's error code.
START = 8192


def is_short(headers: Any) -> bool:
    length = str(headers.get("content-length"))
    return length.isdecimal() and int(length[:20]) <= ERROR_BODY_LIMIT


class Held:
    def __init__(self, is_cut: bool) -> None:
        self._room = ERROR_BODY_LIMIT if is_cut else float("inf")
        self.chunks: list[bytes] = []
        #: What reading past the chunks raises.
        self.error: Exception | None = None

    def add(self, chunk: bytes) -> None:
        self.chunks.append(chunk)
        self._room -= len(chunk)
        if self._room < 0:
            raise TimeoutError

    def __iter__(self) -> Iterator[bytes]:
        yield from self.chunks
        if self.error is not None:
            raise self.error
