"""Plain `retry` around libraries that know nothing of us, failing over real sockets."""

import asyncio
import contextlib
import sqlite3
import urllib.request

import aiohttp
import httpx
import httpx2
import pytest
import requests
import urllib3

from helpers import Flaky
from relance import Policy, retry, retry_info, transient

pytestmark = pytest.mark.usefixtures("virtual_time")


def with_aiohttp(method, url, timeout=30):
    async def main():
        limit = aiohttp.ClientTimeout(total=timeout)
        async with aiohttp.ClientSession(raise_for_status=True, timeout=limit) as session:
            await session.request(method, url)

    asyncio.run(main())


def with_urllib(method, url, timeout=30):
    urllib.request.urlopen(urllib.request.Request(url, method=method), timeout=timeout).close()


def with_urllib3(method, url, timeout=30):
    urllib3.request(method, url, timeout=timeout, retries=0)


def raising(library):
    follow = {} if library is requests else {"follow_redirects": True}

    def send(method, url, timeout=30):
        library.request(method, url, timeout=timeout, **follow).raise_for_status()

    return send


ALIKE = {it.__name__: raising(it) for it in (requests, httpx, httpx2)}
RAISE_STATUSES = {**ALIKE, "aiohttp": with_aiohttp, "urllib": with_urllib}
ALL = {**RAISE_STATUSES, "urllib3": with_urllib3}


def each(senders):
    return pytest.mark.parametrize("send", senders.values(), ids=senders)


def failure(function, *args, **options):
    options.setdefault("on", transient)
    try:
        Policy(attempts=2, **options).call(function, *args)
    except Exception as error:
        return error
    pytest.fail("the call succeeded")


def reason(function, *args, **options):
    return retry_info(failure(function, *args, **options)).reason


@each(RAISE_STATUSES)
@pytest.mark.parametrize(("status", "expected"), [(503, "attempts"), (401, "permanent")])
def test_status_decides(server, send, status, expected):
    assert reason(send, "GET", server.script(status).url, on=None) == expected


@each(RAISE_STATUSES)
@pytest.mark.parametrize("on", [None, Exception])
def test_hint_is_obeyed_under_every_rule(server, virtual_time, send, on):
    script = server.script({"status": 429, "headers": {"Retry-After": "7"}}, 200)
    Policy(on=on, jitter="none").call(send, "POST", script.url)
    assert virtual_time.sleeps == [7.5]


@each(RAISE_STATUSES)
def test_post_is_repeated_only_when_declared_idempotent(server, send):
    script = server.script(503)
    assert "idempotent=True" in failure(send, "POST", script.url).__notes__[0]
    assert len(script.requests()) == 1
    assert reason(send, "POST", script.url, idempotent=True) == "attempts"


@each(ALL)
def test_reset_post_is_sent_once_and_a_refused_one_is_repeated(server, send):
    assert reason(send, "POST", server.script("reset").url) == "not_idempotent"
    assert reason(send, "POST", server.dead) == "attempts"


@each(RAISE_STATUSES)
def test_post_redirected_to_a_failure_is_sent_once(server, send):
    for location in ("/next", server.dead):
        redirect = {"status": 303, "headers": {"location": location}}
        script = server.script(redirect, {"status": 503, "headers": {"retry-after": "1"}})
        assert reason(send, "POST", script.url) == "not_idempotent"


@each(ALL)
def test_network_failures_are_transient(server, send):
    assert reason(send, "GET", server.dead) == "attempts"
    assert reason(send, "GET", server.script("reset").url) == "attempts"
    assert reason(send, "GET", server.script("hang").url, 0.05) == "attempts"


@each(ALL)
def test_bad_certificate_and_bad_url_are_permanent(server, send):
    assert reason(send, "GET", server.script(tls="untrusted").url, on=None) == "permanent"
    assert reason(send, "GET", "nonsense://127.0.0.1/", on=None) == "permanent"


@each(ALIKE)
def test_earlier_error_being_handled_does_not_colour_a_new_one(server, send):
    try:
        send("GET", server.script(tls="untrusted").url)
    except Exception:
        assert reason(send, "GET", server.dead) == "attempts"


def test_bare_reset_met_earlier_does_not_excuse_a_post(server):
    policy, script = Policy(), server.script("reset")
    policy.call(Flaky(ConnectionResetError, None))
    with pytest.raises(ConnectionResetError):
        policy.call(with_urllib, "POST", script.url)
    assert len(script.requests()) == 1


def test_wrapped_error_is_judged_by_its_cause(server):
    def pay(url):
        try:
            requests.post(url).raise_for_status()
        except requests.RequestException as error:
            raise RuntimeError("no payment") from error

    assert reason(pay, server.script(503).url, on=None) == "not_idempotent"


@pytest.mark.parametrize("error", [requests.HTTPError("bare"), httpx.ReadError("bare")], ids=repr)
def test_hand_made_error_without_a_request_is_retried(error):
    assert retry(Flaky(error, 1))() == 1


def test_namesake_of_a_library_error_is_unknown():
    class ReadTimeout(Exception):
        pass

    assert not transient(ReadTimeout())
    assert transient(httpx.ReadTimeout("")) and transient(httpx2.ReadTimeout(""))


def test_locked_database_is_transient_and_a_typo_is_permanent(tmp_path):
    def connect():
        return contextlib.closing(sqlite3.connect(tmp_path / "db", timeout=0))

    with connect() as holder, connect() as other:
        holder.execute("begin exclusive")
        assert reason(other.execute, "create table t (x)") == "attempts"
        assert reason(holder.execute, "selec 1", on=None) == "permanent"


@pytest.mark.checkout
@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_model_sdks_are_recognised(server, virtual_time, name):
    def call(url, method="get"):
        sdk = __import__(name).Client(api_key="none", base_url=url, max_retries=0)
        getattr(sdk, method)("/", cast_to=object)

    limited = server.script({"status": 429, "headers": {"retry-after-ms": "1500"}}, 200)
    Policy(jitter="none").call(call, limited.url, "post")
    assert virtual_time.sleeps == [2]
    assert reason(call, server.script(401).url, on=None) == "permanent"
    assert reason(call, server.script(529).url) == "attempts"
    assert reason(call, server.script("reset").url, "post") == "not_idempotent"
    assert reason(call, server.dead, "post") == "attempts"


@pytest.mark.checkout
def test_botocore_is_recognised(server):
    import botocore.config
    import botocore.session

    def call(url):
        botocore.session.Session().create_client(
            "dynamodb",
            region_name="local",
            endpoint_url=url,
            aws_access_key_id="none",
            aws_secret_access_key="none",
            config=botocore.config.Config(retries={"total_max_attempts": 1}),
        ).list_tables()

    def answering(code):
        return server.script({"status": 400, "body": f'{{"__type": "{code}"}}'}).url

    assert reason(call, answering("ThrottlingException")) == "attempts"
    assert reason(call, answering("ValidationException"), on=None) == "permanent"
    assert reason(call, server.script(503).url) == "attempts"
    assert reason(call, server.dead) == "attempts"


@pytest.mark.checkout
def test_fastapi_reads_the_signature_of_a_retried_endpoint():
    import fastapi

    app, flaky = fastapi.FastAPI(), Flaky(OSError, None)

    @app.get("/items/{number}")
    @retry
    async def item(number: int):
        return flaky() or number + 1

    async def main():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await client.get("http://localhost/items/1")

    assert asyncio.run(main()).json() == 2
