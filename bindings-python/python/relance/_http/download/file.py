"""The file that a download writes, which takes the place of `path` only when it is right."""

from __future__ import annotations

import gzip
import hashlib
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Self

from ..._errors.download import DownloadError, Problem
from ..._native import Download
from ..._settings.functions import check_function

OnProgress = Callable[[int, int | None], object]
Destination = str | os.PathLike[str]


def refusal(problem: Problem, detail: str, status: int | None = None) -> DownloadError:
    return DownloadError(problem, f"{Download.message(problem)}: {detail}", status)


class File:
    """Leaving the `with` block removes all that `publish` has not moved."""

    def __init__(
        self, path: Destination, sha256: str | None, on_progress: OnProgress | None
    ) -> None:
        self._sha256 = sha256.strip().lower() if isinstance(sha256, str) else sha256
        if not (sha256 is None or re.fullmatch("[0-9a-f]{64}", str(self._sha256))):
            raise ValueError(f"sha256 must be 64 hexadecimal digits, got {sha256!r}")
        if on_progress is not None:
            check_function("on_progress", on_progress)
        # A link is written through, and a rename must not replace a folder or a device.
        self._path, self._on_progress = Path(path).resolve(), on_progress
        is_folder = not os.path.basename(path)
        if is_folder or (self._path.exists() and not self._path.is_file()):
            raise ValueError(f"path must name a regular file, got {os.fspath(path)!r}")
        self._path.parent.stat()  # If it is missing, the error is to name it.

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # In a folder of its own the part is private, and yet gets the mode of any new file.
            folder = tempfile.TemporaryDirectory(prefix=".relance-", dir=self._path.parent)
            self._folder = Path(stack.enter_context(folder))
            self._part = stack.enter_context((self._folder / "part").open("w+b"))
            #: The bytes as they come, which go to the part itself unless they are compressed.
            self._received: IO[bytes] = self._part
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def restart(self, response: Any) -> None:
        encoding = response.headers.get("Content-Encoding", "").strip().lower()
        if encoding not in ("", "identity", "gzip", "x-gzip"):
            raise refusal("encoding", f"it is {encoding!r}, and only gzip is known")
        if self._received is not self._part:
            self._received.close()
        self._part.seek(0)
        self._part.truncate()
        self._received = self._part
        if "gzip" in encoding:
            self._received = self._stack.enter_context((self._folder / "gzip").open("w+b"))

    def write(self, chunk: bytes, received: int, total: int | None) -> None:
        self._received.write(chunk)
        if self._on_progress is not None:
            self._on_progress(received, total)

    def check(self) -> None:
        """The slow steps, which async clients run in a thread."""
        if self._received is not self._part:
            self._received.seek(0)
            try:
                shutil.copyfileobj(gzip.GzipFile(fileobj=self._received, mode="rb"), self._part)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise refusal("encoding", "it is not valid gzip") from error
        self._part.seek(0)
        digest = self._sha256 and hashlib.file_digest(self._part, "sha256").hexdigest()
        if digest != self._sha256:
            raise refusal("digest", f"it has {digest}")
        os.fsync(self._part.fileno())

    def publish(self) -> None:
        self._part.close()
        if self._path.exists():
            shutil.copymode(self._path, self._part.name)
        os.replace(self._part.name, self._path)
