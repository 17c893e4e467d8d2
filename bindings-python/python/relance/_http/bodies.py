"""Request bodies, kept as they were at the call so that they can be sent again."""

from __future__ import annotations

import io
import os
import stat
import tempfile
from typing import Any, Protocol


class Replay(Protocol):
    #: Two attempts at once would read from the same place.
    is_shared: bool

    def intact(self) -> bool:
        """Whether the content of the call can still be had."""
        raise NotImplementedError

    def rewound(self) -> Any:
        """That content, ready to be sent."""
        raise NotImplementedError


class _Bytes:
    is_shared = False

    def __init__(self, content: bytes | str | None) -> None:
        self._content = content

    def intact(self) -> bool:
        return True

    def rewound(self) -> bytes | str | None:
        return self._content


class _Buffer:
    is_shared = False

    def __init__(self, buffer: io.BytesIO | io.StringIO) -> None:
        # BytesIO shares its memory with this value until somebody writes to it.
        self._content = buffer.getvalue()
        self._offset = buffer.tell()

    def intact(self) -> bool:
        return True

    def rewound(self) -> io.BytesIO | io.StringIO:
        content = self._content
        copy = io.BytesIO(content) if isinstance(content, bytes) else io.StringIO(content, "")
        copy.seek(self._offset)
        return copy


class _File:
    is_shared = True

    def __init__(self, file: Any) -> None:
        self._file = file
        self._offset = file.tell()
        self._version = self._current_version()

    def _current_version(self) -> tuple[int, int] | None:
        if isinstance(self._file, tempfile.SpooledTemporaryFile):
            return None  # Asking for its descriptor would move it to disk.
        try:
            status = os.fstat(self._file.fileno())
        except (AttributeError, io.UnsupportedOperation):
            return None
        if not stat.S_ISREG(status.st_mode):
            raise OSError("a device may claim to seek, and still gives other bytes each time")
        return status.st_size, status.st_mtime_ns

    def intact(self) -> bool:
        return not getattr(self._file, "closed", False) and self._current_version() == self._version

    def rewound(self) -> Any:
        self._file.seek(self._offset)
        return self._file


def keep(body: Any) -> Replay | None:
    """Remembers `body`, or returns None if it can be sent only once. No stream is ever read."""
    if body is None or isinstance(body, bytes | str):
        return _Bytes(body)
    if isinstance(body, bytearray | memoryview):
        return _Bytes(bytes(body))
    try:
        if type(body) in (io.BytesIO, io.StringIO):
            return _Buffer(body)
        # A decompressor says that it seeks even when the stream under it cannot.
        if body.seekable() and getattr(body, "fileobj", body).seekable():
            return _File(body)
    except (AttributeError, OSError, ValueError):
        pass
    return None
