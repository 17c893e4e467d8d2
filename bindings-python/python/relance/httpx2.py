"""httpx2, retrying. Needs the `httpx2` extra."""

import httpx2

from ._http import httpx_clients

__all__ = ["AsyncClient", "Client", "Transport"]


class Client(httpx_clients.Client, httpx2.Client):
    """An `httpx2.Client` that retries."""

    _library = httpx2


class AsyncClient(httpx_clients.AsyncClient, httpx2.AsyncClient):
    """An `httpx2.AsyncClient` that retries, on asyncio or trio."""

    _library = httpx2


class Transport(httpx_clients.Transport, httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """Retries over `inner`, for a client of either kind that is made elsewhere."""

    _library = httpx2
