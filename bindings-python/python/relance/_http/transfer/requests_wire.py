"""How a transfer reads and closes the responses of requests."""

from collections.abc import Iterator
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
