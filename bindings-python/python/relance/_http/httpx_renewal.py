"""What an httpx client does around a request, done again for a retry: hooks, cookies and auth."""

from contextlib import aclosing, closing, suppress
from contextvars import ContextVar
from typing import Any

from . import cookies
from .exchange import keep_key
from .httpx_exchange import Async, Blocking, Requests, copy_of

#: The client that is sending, its auth, the request as it was before the auth and the hooks had it,
#: and the responses that the auth has answered so far.
SENDING: ContextVar[tuple[Any, Any, Any, Any]] = ContextVar("relance.sending")


def _target(request: Any) -> object:
    return request.method, request.url.copy_with(query=None)


class _Renewing(Requests):
    _cookies: frozenset[str] = frozenset()

    def sending(self) -> tuple[Any, Any, Any]:
        """The client, its auth, and the request to start again from, if that is safe."""
        client, auth, unsigned, challenges = SENDING.get()
        # A new flow starts from before the challenge, which only Digest is known to remember.
        is_answer = challenges and not isinstance(auth, client._library.DigestAuth)
        # A request that the auth makes for itself is not ours to sign.
        if unsigned is None or is_answer or _target(unsigned) != _target(self.request):
            return client, auth, None
        is_spent = type(unsigned.stream) is not client._bytes and unsigned.stream is not self.stream
        return client, auth, None if is_spent else unsigned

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
        if twin.stream is self.stream:
            twin.stream = request.stream
        keep_key(request, twin)
        if self._cookies:
            probe = client._library.Request("GET", twin.url)
            client.cookies.set_cookie_header(probe)
            cookies.renew(twin.headers, set(self._cookies), probe.headers.get("cookie"))
        return twin

    def chosen(self, client: Any, request: Any, signed: Any) -> tuple[Any, Any]:
        """What to send, and what to show the hooks, which must not change a request twice."""
        if signed is not None and _target(signed) == _target(request):
            return signed, signed
        return (fresh := self.fresh(client, request)), copy_of(fresh)


class BlockingRenewing(_Renewing, Blocking):
    def renewed(self, request: Any) -> Any:
        client, auth, unsigned = self.sending()
        for hook, response in self.failed_responses(client):
            with suppress(client._library.HTTPStatusError):
                hook(response)
        signed = None
        if unsigned is not None:
            with closing(auth.sync_auth_flow(self.fresh(client, request, unsigned))) as flow:
                signed = next(flow)
        fresh, shown = self.chosen(client, request, signed)
        for hook in client.event_hooks["request"]:
            hook(shown)
        return keep_key(request, fresh)


class AsyncRenewing(_Renewing, Async):
    async def renewed(self, request: Any) -> Any:
        client, auth, unsigned = self.sending()
        for hook, response in self.failed_responses(client):
            with suppress(client._library.HTTPStatusError):
                await hook(response)
        signed = None
        if unsigned is not None:
            async with aclosing(
                auth.async_auth_flow(self.fresh(client, request, unsigned))
            ) as flow:
                signed = await anext(flow)
        fresh, shown = self.chosen(client, request, signed)
        for hook in client.event_hooks["request"]:
            await hook(shown)
        return keep_key(request, fresh)
