"""How a transfer reads and closes the responses of httpx and httpx2."""

from typing import Any

from ..httpcore import Body, discard


def twin_of(message: Any) -> Any:
    """`copy.copy` would drop the stream and the extensions."""
    twin = object.__new__(type(message))
    vars(twin).update(vars(message))
    return twin


class Wire:
    def __init__(self, library: Any) -> None:
        self.library = library

    def status(self, response: Any) -> int:
        return int(response.status_code)

    def with_headers(self, request: Any, headers: dict[str, str]) -> Any:
        request = twin_of(request)
        request.headers, request.extensions = request.headers.copy(), dict(request.extensions)
        request.headers.update(headers)
        return request

    def chunks(self, response: Any, decodes: bool) -> Any:
        # A hook may have read it.
        return response.iter_bytes() if decodes or response.is_closed else response.iter_raw()

    def close(self, response: Any) -> Any:
        if not response.is_closed:
            Body(response, False).reset()
            response.close()

    def interruption(self, message: str) -> Exception:
        error: Exception = self.library.ReadError(message)
        return error


class AsyncWire(Wire):
    def chunks(self, response: Any, decodes: bool) -> Any:
        return response.aiter_bytes() if decodes or response.is_closed else response.aiter_raw()

    def close(self, response: Any) -> Any:
        return discard(response)
