"""httpx, retrying. Needs the `httpx` extra."""

import httpx

from ._http import httpx_clients

__all__ = ["AsyncClient", "Client", "Transport"]


class Client(httpx_clients.Client, httpx.Client):
    """An `httpx.Client` that retries."""

    _library = httpx


class AsyncClient(httpx_clients.AsyncClient, httpx.AsyncClient):
    """An `httpx.AsyncClient` that retries, on asyncio or trio."""

    _library = httpx


class Transport(httpx_clients.Transport, httpx.BaseTransport, httpx.AsyncBaseTransport):
    """Retries over `inner`, for a client of either kind that is made elsewhere."""

    _library = httpx
