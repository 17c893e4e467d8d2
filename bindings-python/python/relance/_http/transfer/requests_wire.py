"""How a transfer reads and closes the responses of requests."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import requests
import urllib3
from requests.exceptions import ChunkedEncodingError

_CHUNK = 256 * 1024


def _raw_chunks(raw: Any) -> Iterator[bytes]:
    try:
        while chunk := raw.read1(_CHUNK, decode_content=False):
            yield chunk
    except urllib3.exceptions.ProtocolError as error:
        raise ChunkedEncodingError(error) from error
    except urllib3.exceptions.HTTPError as error:
        raise requests.ConnectionError(error) from error


class _File(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes], on_close: Callable[[], object]) -> None:
        self._chunks, self._on_close, self._rest = chunks, on_close, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(rest), len(buffer))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size

    def close(self) -> None:
        self._on_close()
        super().close()


def raw_of(
    chunks: Iterator[bytes], like: Any, on_close: Callable[[], object] = bool
) -> urllib3.HTTPResponse:
    """A `Response.raw` with the head of `like`, whose body is `chunks`."""
    return urllib3.HTTPResponse(
        io.BufferedReader(_File(chunks, on_close)),
        like.headers,
        like.status,
        like.version,
        reason=like.reason,
        preload_content=False,
        decode_content=False,
        enforce_content_length=False,
    )


class Wire:
    def status(self, response: Any) -> int:
        return int(response.status_code)

    def with_headers(self, request: Any, headers: dict[str, str]) -> Any:
        request = request.copy()
        request.headers.update(headers)
        return request

    def chunks(self, response: Any, decodes: bool) -> Any:
        # A hook may have read it, and a mounted adapter need not use urllib3.
        is_raw = isinstance(response.raw, urllib3.HTTPResponse) and not response._content_consumed
        if is_raw and not decodes:
            return _raw_chunks(response.raw)
        return response.iter_content(requests.models.CONTENT_CHUNK_SIZE)

    def close(self, response: Any) -> None:
        response.close()

    def interruption(self, message: str) -> Exception:
        return ChunkedEncodingError(message)


WIRE = Wire()
