"""What an httpx client does around a request, done again for a retry: hooks, cookies and auth."""

from contextlib import aclosing, closing, suppress
from contextvars import ContextVar
from typing import Any

from .._native import IDEMPOTENCY_KEY
from . import cookies
from .httpx_exchange import Async, Blocking, Requests, copy_of

#: The client that is sending, its auth, the request as it was before that signed it, and the
#: responses that the auth has answered so far.
SENDING: ContextVar[tuple[Any, Any, Any, Any]] = ContextVar("relance.sending")


def _target(request: Any) -> object:
    return request.method, request.url.copy_with(query=None)


def _sending(request: Any) -> tuple[Any, Any, Any]:
    """The client, its auth, and what that is to sign in the place of `request`, if anything."""
    client, auth, unsigned, challenges = SENDING.get()
    # A new flow starts from before the challenge, which only Digest is known to remember.
    is_answer = challenges and not isinstance(auth, client._library.DigestAuth)
    # A redirect's hop, or a request that the auth makes for itself, is not ours to sign.
    if unsigned is None or is_answer or _target(unsigned) != _target(request):
        return client, auth, None
    return client, auth, unsigned


class _Renewing(Requests):
    _cookies: frozenset[str] = frozenset()

    def failed_responses(self, client: Any) -> list[tuple[Any, Any]]:
        """Each response hook, with the response that the library will never get to show it."""
        response, self.failed = self.failed, None
        if response is None:
            return []
        self._cookies |= cookies.names_in(response.headers.get_list("set-cookie"))
        return [(hook, response) for hook in client.event_hooks["response"]]

    def fresh(self, client: Any, request: Any, unsigned: Any = None) -> Any:
        twin = copy_of(unsigned or request)
        twin.extensions = request.extensions
        if self.bodies:
            twin.stream = request.stream
        if self.unkeyed is not None:
            twin.headers[IDEMPOTENCY_KEY] = request.headers[IDEMPOTENCY_KEY]
        if self._cookies:
            probe = client._library.Request("GET", twin.url)
            client.cookies.set_cookie_header(probe)
            cookies.renew(twin.headers, set(self._cookies), probe.headers.get("cookie"))
        return twin


class BlockingRenewing(_Renewing, Blocking):
    def renewed(self, request: Any) -> Any:
        client, auth, unsigned = _sending(request)
        for hook, response in self.failed_responses(client):
            with suppress(client._library.HTTPStatusError):
                hook(response)
        fresh = self.fresh(client, request)
        if unsigned is not None:
            with closing(auth.sync_auth_flow(self.fresh(client, request, unsigned))) as flow:
                signed = next(flow)
            fresh = signed if _target(signed) == _target(request) else fresh
        for hook in client.event_hooks["request"]:
            hook(fresh)
        return fresh


class AsyncRenewing(_Renewing, Async):
    async def renewed(self, request: Any) -> Any:
        client, auth, unsigned = _sending(request)
        for hook, response in self.failed_responses(client):
            with suppress(client._library.HTTPStatusError):
                await hook(response)
        fresh = self.fresh(client, request)
        if unsigned is not None:
            async with aclosing(
                auth.async_auth_flow(self.fresh(client, request, unsigned))
            ) as flow:
                signed = await anext(flow)
            fresh = signed if _target(signed) == _target(request) else fresh
        for hook in client.event_hooks["request"]:
            await hook(fresh)
        return fresh
