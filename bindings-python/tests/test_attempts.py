"""Each attempt is a request like the first: signed, with its cookies, and seen by the hooks."""

import asyncio
import functools
import gzip
import inspect
import io
import itertools
import json
import time
import uuid
import warnings
from unittest.mock import Mock

import aiohttp
import httpx
import httpx2
import pytest
import requests

import relance.aiohttp
import relance.httpx
import relance.httpx2
import relance.requests
from helpers import Flaky
from relance import Breaker, CircuitOpen, Policy, retry_info
from test_clients import QUICK, blocking, every_client, get

libraries = pytest.mark.parametrize(
    ("library", "ours"), [(httpx, relance.httpx), (httpx2, relance.httpx2)], ids=["httpx", "httpx2"]
)
SPENT = json.dumps({"error": {"code": "insufficient_quota"}})


def sent(script, header):
    return [request["headers"].get(header) for request in script.requests()]


def signer():
    nonces = itertools.count()

    def sign(request):
        request.headers["x-nonce"] = request.headers.get("x-nonce", "") + str(next(nonces))
        return request

    return sign


@blocking
def test_each_attempt_is_signed_afresh_and_keeps_its_key(server, make):
    script = server.script(503, "reset", 200)
    with make(retry=QUICK, idempotency_key=True) as client:
        client.post(script.url, auth=signer(), data={"a": "b"})
    assert sent(script, "x-nonce") == ["0", "1", "2"]
    assert len(set(sent(script, "idempotency-key")) - {None}) == 1
    assert [request["body"] for request in script.requests()] == ["a=b"] * 3


@libraries
def test_async_attempts_are_signed_and_shown_to_the_hooks(server, loop, library, ours):
    script, seen = server.script(503, 200), []

    async def note(message):
        seen.append(getattr(message, "status_code", "request"))

    async def main():
        hooks = {"request": [note], "response": [note]}
        async with ours.AsyncClient(retry=QUICK, auth=signer(), event_hooks=hooks) as client:
            await client.get(script.url)

    loop.run(main)
    assert (sent(script, "x-nonce"), seen) == (["0", "1"], ["request", 503, "request", 200])


@libraries
def test_retry_keeps_the_answer_to_a_challenge(server, library, ours):
    class Answering(library.Auth):
        def auth_flow(self, request):
            if (yield request).status_code == 401:
                request.headers["authorization"] = "answer"
                yield request

    async def get_async(url):
        async with ours.AsyncClient(retry=QUICK, auth=Answering()) as client:
            await client.get(url)

    with ours.Client(retry=QUICK, auth=Answering()) as client:
        for call in (client.get, lambda url: asyncio.run(get_async(url))):
            script = server.script(401, 503, 200)
            call(script.url)
            assert sent(script, "authorization") == [None, "answer", "answer"]


@libraries
def test_digest_uses_no_count_twice(server, library, ours):
    challenge = {"www-authenticate": 'Digest realm="r", nonce="n", qop="auth"'}
    script = server.script({"status": 401, "headers": challenge}, 503, 200)
    with ours.Client(retry=QUICK, auth=library.DigestAuth("user", "password")) as client:
        client.get(script.url)
    _, first, second = sent(script, "authorization")
    assert ("nc=00000001" in first, "nc=00000002" in second) == (True, True)


def test_post_that_a_hook_has_sent_again_is_not_sent_a_third_time(server):
    def resend(response, **options):
        if response.status_code == 429:
            return response.connection.send(response.request, **options)
        return None

    script = server.script({"status": 429, "headers": {"retry-after": "0"}}, {"body": "paid"})
    with relance.requests.Session(retry=QUICK) as session:
        response = session.post(script.url, data=b"order", hooks={"response": resend})
    assert (response.text, len(script.requests())) == ("paid", 2)


@pytest.mark.parametrize(
    ("method", "statuses", "raised", "arrivals"),
    [
        ("POST", [200], ConnectionRefusedError, 1),
        ("POST", [500], ConnectionRefusedError, 1),
        ("GET", [200], KeyError, 1),
        ("GET", [404], KeyError, 1),
        ("GET", [503, "reset", 503, 404], KeyError, 4),
    ],
)
def test_answer_decides_when_a_middleware_raises_after_it(
    server, method, statuses, raised, arrivals
):
    async def audit(request, handler):
        (await handler(request)).close()
        raise raised

    async def main():
        async with relance.aiohttp.ClientSession(retry=QUICK, middlewares=[audit]) as session:
            await session.request(method, script.url)

    script = server.script(*statuses)
    with pytest.raises((raised, aiohttp.ClientOSError)):
        asyncio.run(QUICK.call(main) if method == "POST" else main())
    assert len(script.requests()) == arrivals


def bodies(script):
    return [request["body"] for request in script.requests()]


@libraries
@pytest.mark.parametrize("declares", [True, False])
@pytest.mark.parametrize("body", [lambda: io.BytesIO(b"abc"), lambda: iter([b"a", b"bc"])])
def test_stream_that_an_httpx_auth_has_read_is_resent_whole(server, library, ours, declares, body):
    class Reading(library.Auth):
        requires_request_body = declares

        def auth_flow(self, request):
            request.read()
            yield sign(request)

    script, sign = server.script(503, 200), signer()
    with ours.Client(retry=QUICK, auth=Reading()) as client:
        client.put(script.url, content=body())
    assert bodies(script) == ["abc", "abc"]
    assert sent(script, "x-nonce") == ["0", "1" if declares else "0"]


def test_stream_that_a_requests_auth_has_read_is_resent_whole(server):
    def reading(request):
        request.body = request.body.read()
        return request

    script = server.script(503, 200)
    with relance.requests.Session(retry=QUICK) as session:
        session.put(script.url, data=io.BytesIO(b"abc"), auth=reading)
    assert bodies(script) == ["abc", "abc"]


@libraries
def test_request_hook_changes_no_request_twice(server, library, ours):
    def hook(request):
        request.url = request.url.copy_add_param("key", "k")

    script = server.script(503, {"status": 302, "headers": {"location": "/next"}}, 503, 200)
    with ours.Client(retry=QUICK, event_hooks={"request": [hook]}) as client:
        client.get(script.url, follow_redirects=True)
    assert [it["path"] for it in script.requests()] == ["/?key=k"] * 2 + ["/next?key=k"] * 2


@libraries
def test_signed_request_that_is_redirected_to_its_own_path_repeats_the_hop(server, library, ours):
    script = server.script({"status": 302, "headers": {"location": "/?page=2"}}, 503, 200)
    with ours.Client(retry=QUICK, auth=signer()) as client:
        client.get(f"{script.url}/?page=1", follow_redirects=True)
    assert [it["path"] for it in script.requests()] == ["/?page=1", "/?page=2", "/?page=2"]


@pytest.mark.parametrize("body", [lambda: b"abc", lambda: io.BytesIO(b"abc")])
def test_aiohttp_middleware_changes_no_body_twice(server, body):
    async def wrap(request, handler):
        await request.update_body(b"<%s>" % await request.body.as_bytes())
        return await handler(request)

    async def main():
        async with relance.aiohttp.ClientSession(retry=QUICK, middlewares=[wrap]) as session:
            await session.put(script.url, data=body())

    script = server.script(503, 503, 200)
    asyncio.run(main())
    assert bodies(script) == ["<abc>"] * 3


def with_fresh_key(request):
    request.headers["Idempotency-Key"] = str(uuid.uuid4())
    return request


@pytest.mark.parametrize("by", ["requests auth", "httpx auth", "httpx hook", "async", "middleware"])
def test_key_that_the_users_code_draws_for_each_request_is_one_key(server, by):
    async def hook(request):
        with_fresh_key(request)

    async def post(client):
        async with client() as made:
            await made.post(script.url)

    script = server.script("reset", 503, 200, payments=True)
    if by == "async":
        hooks = {"request": [hook]}
        asyncio.run(post(lambda: relance.httpx.AsyncClient(retry=QUICK, event_hooks=hooks)))
    elif by == "middleware":
        options = {"retry": QUICK, "middlewares": [lambda it, send: send(with_fresh_key(it))]}
        asyncio.run(post(lambda: relance.aiohttp.ClientSession(idempotency_key=True, **options)))
    elif by == "httpx hook":
        with relance.httpx.Client(retry=QUICK, event_hooks={"request": [with_fresh_key]}) as client:
            client.post(script.url)
    else:
        make = relance.httpx.Client if by == "httpx auth" else relance.requests.Session
        with make(retry=QUICK) as client:
            client.post(script.url, auth=with_fresh_key)
    assert (len(script.requests()), script.record()["charges"]) == (3, 1)


def test_aiohttp_middleware_signs_each_attempt(server):
    script, sign = server.script(503, 200), signer()

    async def main():
        middlewares = [lambda request, handler: handler(sign(request))]
        async with relance.aiohttp.ClientSession(retry=QUICK, middlewares=middlewares) as session:
            await session.get(script.url)

    asyncio.run(main())
    assert sent(script, "x-nonce") == ["0", "1"]


@pytest.mark.checkout
@pytest.mark.parametrize("place", ["AUTH_HEADER", "QUERY", "BODY"])
def test_oauth1_uses_no_nonce_twice(server, place):
    from requests_oauthlib import OAuth1

    script = server.script(503, 200)
    with relance.requests.Session(retry=QUICK) as session:
        session.put(script.url, data={"a": "b"}, auth=OAuth1("key", "secret", signature_type=place))
    first, second = (
        it["path"] + it["body"] + it["headers"].get("authorization", "") for it in script.requests()
    )
    assert first != second
    assert first.count("oauth_nonce") == second.count("oauth_nonce") == 1


@blocking
def test_retry_after_a_redirect_gets_no_credentials_of_the_first_origin(server, make):
    def sign(request):
        request.headers["authorization"] = "secret"
        return request

    other = server.script(503, 200)
    first = server.script({"status": 302, "headers": {"location": other.url}})
    follow = {} if make is relance.requests.Session else {"follow_redirects": True}
    with make(retry=QUICK) as client:
        client.get(first.url, auth=sign, **follow)
    assert sent(other, "authorization") == [None, None]


def test_change_to_a_prepared_request_survives_a_retry(server):
    script = server.script(503, 200)
    with relance.requests.Session(retry=QUICK) as session:
        prepared = session.prepare_request(requests.Request("GET", script.url, auth=signer()))
        prepared.headers["x-late"] = "yes"
        session.send(prepared)
    assert sent(script, "x-late") == ["yes", "yes"]


@every_client
def test_cookie_of_a_failed_response_is_stored_and_sent(server, client):
    script = server.script(
        {"headers": {"set-cookie": ["old=1", "gone=1", "node=a"]}},
        {"status": 503, "headers": {"set-cookie": ["node=b", "gone=; Max-Age=0"]}},
        503,
        200,
    )
    get(client, script.url, QUICK, calls=3)
    cookies = [sorted(it.replace(" ", "").split(";")) for it in sent(script, "cookie")[2:]]
    assert cookies == [["node=b", "old=1"]] * 3


def with_response_hook(make, hook):
    client = make(retry=QUICK)
    if isinstance(client, requests.Session):
        client.hooks["response"].append(lambda response, **_: hook(response) and None)
    else:
        client.event_hooks["response"].append(hook)
    return client


@blocking
def test_response_hook_sees_each_attempt_and_its_raise_for_status_stops_no_retry(server, make):
    seen = []

    def hook(response):
        seen.append(response.status_code)
        response.raise_for_status()

    with with_response_hook(make, hook) as client:
        assert client.get(server.script(503, 502, 200).url).status_code == 200
    assert seen == [503, 502, 200]


@blocking
def test_other_error_of_a_response_hook_ends_the_call(server, make):
    script = server.script(503)
    with with_response_hook(make, Flaky(KeyError)) as client, pytest.raises(KeyError):
        client.get(script.url)
    assert len(script.requests()) == 1


@every_client
def test_spent_quota_is_permanent_and_its_body_is_whole(server, client):
    script = server.script({"status": 429, "body": SPENT})
    outcome = get(client, script.url, QUICK)
    assert (outcome["reason"], outcome["body_length"]) == ("permanent", len(SPENT))
    assert len(script.requests()) == 1


def test_spent_quota_is_found_in_a_compressed_body():
    body = httpx.ByteStream(gzip.compress(SPENT.encode()))
    answer = Flaky(httpx.Response(429, headers={"content-encoding": "gzip"}, stream=body))
    with relance.httpx.Client(transport=httpx.MockTransport(answer)) as client:
        assert (client.get("http://localhost").text, answer.calls) == (SPENT, 1)


@pytest.mark.parametrize("deadline", [600, 0.3])
def test_time_limit_keeps_the_default_timeout_of_a_mounted_adapter(server, deadline):
    class WithDefault(requests.adapters.HTTPAdapter):
        def send(self, request, timeout=None, **options):
            return super().send(request, timeout=timeout or 600.3 - deadline, **options)

    started = time.monotonic()
    with relance.requests.Session(retry=Policy(attempts=1, deadline=deadline)) as session:
        session.mount("http://", WithDefault())
        with pytest.raises(requests.ReadTimeout):
            session.get(server.script("hang").url)
    assert time.monotonic() - started < 60


@pytest.mark.checkout
def test_requests_mock_sees_retries():
    import requests_mock

    with requests_mock.Mocker() as mock, relance.requests.Session(retry=QUICK) as session:
        replies = [{"status_code": 503}, {"exc": requests.ConnectTimeout}, {"text": "done"}]
        mock.get("http://localhost/", replies * 2)
        assert [session.get("http://localhost/").text for _ in range(2)] == ["done"] * 2
    assert mock.call_count == 6


@pytest.mark.checkout
def test_aioresponses_sees_retries():
    from aioresponses import aioresponses

    # aioresponses does not yet know this argument of aiohttp 3.14.
    needs = inspect.signature(aiohttp.ClientResponse).parameters.keys() & {"stream_writer"}
    made = {
        "response_class": functools.partial(aiohttp.ClientResponse, **dict.fromkeys(needs, Mock()))
    }

    async def main():
        with aioresponses() as mock:
            mock.get("http://localhost/", status=503, **made)
            mock.get("http://localhost/", exception=aiohttp.ServerDisconnectedError())
            mock.get("http://localhost/", body="done", **made)
            async with relance.aiohttp.ClientSession(retry=QUICK) as session:
                return await (await session.get("http://localhost/")).text()

    assert asyncio.run(main()) == "done"


def test_classes_take_their_parents_positional_arguments(server):
    async def main():
        async with relance.aiohttp.ClientSession(server.script(503, 200).url, retry=QUICK) as it:
            return (await it.get("/")).status

    assert asyncio.run(main()) == 200
    assert relance.requests.Adapter(3, 7).poolmanager.connection_pool_kw["maxsize"] == 7


def test_retries_of_the_library_under_ours_are_warned_of_once(server):
    url = server.script(200).url
    with warnings.catch_warnings(record=True) as caught, relance.requests.Session() as session:
        warnings.simplefilter("always", UserWarning)
        session.get(url)
        session.mount("http://", requests.adapters.HTTPAdapter(max_retries=3))
        session.get(url)
        session.get(url)
        relance.httpx.Client(transport=httpx.HTTPTransport(retries=3)).close()
    messages = [str(it.message) for it in caught if it.category is UserWarning]
    assert [it.split()[0] for it in messages] == [
        "HTTPAdapter(max_retries=)",
        "HTTPTransport(retries=)",
    ]


@blocking
def test_fallback_answers_for_a_retryable_status_and_not_for_another(server, make):
    def cached(error):
        reasons.append((error.response.status_code, retry_info(error).reason))
        return spare

    reasons = []
    with make(retry=QUICK.replace(fallback=cached)) as client:
        spare = client.get(server.script(204).url)
        assert client.get(server.script(503).url).status_code == 204
        assert client.get(server.script(404).url).status_code == 404
    assert reasons == [(503, "attempts")]


def test_async_fallback_answers_for_a_retryable_status(server):
    async def main():
        async def stand_in(_):
            return httpx.Response(204)

        async def elsewhere(error):
            return await session.get(server.script(error.status - 299).url)

        async with relance.httpx.AsyncClient(retry=QUICK.replace(fallback=stand_in)) as client:
            assert (await client.get(server.script(503).url)).raise_for_status().status_code == 204
        async with relance.aiohttp.ClientSession(
            retry=QUICK.replace(fallback=elsewhere)
        ) as session:
            assert (await session.get(server.script(503).url)).status == 204

    asyncio.run(main())


@blocking
def test_override_changes_one_option_and_keeps_the_others(server, make):
    script, breaker = server.script(503), Breaker(min_calls=100)
    with make(retry=QUICK.replace(breaker=breaker), idempotency_key=True) as client:
        with client.override(attempts=2):
            client.post(script.url)
        client.post(script.url)
        with client.override(retry=Policy(attempts=3, delay=0), statuses=[404]):
            client.get(script.url)
        breaker.force_open()
        with client.override(attempts=2), pytest.raises(CircuitOpen):
            client.get(script.url)
    assert len(script.requests()) == 2 + 4 + 1
    assert client.retry.stats().calls == 3


def test_override_in_one_task_leaves_the_others_alone(server):
    async def main():
        async def once():
            with session.override(attempts=1):
                return (await session.get(server.script(503, 200).url)).status

        async def usual():
            return (await session.get(server.script(503, 200).url)).status

        async with relance.aiohttp.ClientSession(retry=QUICK) as session:
            return await asyncio.gather(once(), usual())

    assert asyncio.run(main()) == [503, 200]


@blocking
def test_bad_override_is_refused_by_name(make):
    with make() as client, pytest.raises(TypeError, match="attempts"), client.override(atempts=1):
        pass


@every_client
def test_dead_origin_does_not_open_the_breaker_for_a_healthy_one(server, client):
    policy = QUICK.replace(breaker=Breaker(consecutive_failures=2, open_for=600))
    assert get(client, server.script(503).url, policy, calls=2)["reason"] == "circuit_open"
    assert get(client, server.script(200).url, policy)["status"] == 200
