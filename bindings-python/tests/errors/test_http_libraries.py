"""Plain `retry` around libraries that know nothing of us, failing over real sockets."""

import asyncio
import contextlib
import socketserver
import sqlite3
import threading
import urllib.request

import aiohttp
import httpx
import httpx2
import pytest
import requests
import urllib3
from judged import failure, reason

from helpers import Flaky, eventually
from relance import Policy, retry, transient

pytestmark = pytest.mark.usefixtures("virtual_time")
INTERNAL_ERROR_ALERT = bytes([21, 3, 3, 0, 2, 2, 80])


def with_aiohttp(method, url, timeout=30, proxy=None):
    async def main():
        limit = aiohttp.ClientTimeout(total=timeout)
        async with aiohttp.ClientSession(raise_for_status=True, timeout=limit) as session:
            await (await session.request(method, url, proxy=proxy)).read()

    asyncio.run(main())


def with_urllib(method, url, timeout=30, proxy=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxy and {"https": proxy}))
    with opener.open(urllib.request.Request(url, method=method), timeout=timeout) as response:
        response.read()


def with_urllib3(method, url, timeout=30, proxy=None):
    only_redirects = urllib3.Retry(None, connect=0, read=0, other=0, status=0, redirect=5)
    with urllib3.ProxyManager(proxy) if proxy else urllib3.PoolManager() as pool:
        pool.request(method, url, timeout=timeout, retries=only_redirects)


def raising(library):
    def send(method, url, timeout=30, proxy=None):
        if library is requests:
            options = {"proxies": proxy and {"https": proxy}}
        else:
            options = {"follow_redirects": True, "proxy": proxy}
        library.request(method, url, timeout=timeout, **options).raise_for_status()

    return send


ALIKE = {it.__name__: raising(it) for it in (requests, httpx, httpx2)}
RAISE_STATUSES = {**ALIKE, "aiohttp": with_aiohttp, "urllib": with_urllib}
ALL = {**RAISE_STATUSES, "urllib3": with_urllib3}


@contextlib.contextmanager
def answering(answer):
    """A server that answers whatever it is sent with these bytes, and hangs up."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(65536)
            self.request.sendall(answer)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def each(senders):
    return pytest.mark.parametrize("send", senders.values(), ids=senders)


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


def redirect(location):
    return {"status": 303, "headers": {"location": location}}


@each(RAISE_STATUSES)
def test_post_redirected_to_an_invitation_is_sent_once(server, send):
    script = server.script(redirect("/next"), {"status": 429, "headers": {"retry-after": "1"}})
    assert reason(send, "POST", script.url) == "not_idempotent"
    assert len(script.requests()) == 2


@each(ALL)
def test_post_redirected_to_a_dead_port_is_sent_once(server, send):
    script = server.script(redirect(server.dead))
    assert reason(send, "POST", script.url) == "not_idempotent"
    assert len(script.requests()) == 1


@each(ALL)
def test_body_cut_short_repeats_a_get_and_not_a_post(server, send):
    assert reason(send, "GET", server.script("cut").url) == "attempts"
    script = server.script("cut")
    assert reason(send, "POST", script.url) == "not_idempotent"
    assert len(script.requests()) == 1


@each({name: send for name, send in ALL.items() if name != "urllib"})
def test_post_redirected_to_a_body_cut_short_is_sent_once(server, send):
    assert reason(send, "POST", server.script(redirect("/next"), "cut").url) == "not_idempotent"


def test_post_cut_off_by_asyncios_timeout_is_sent_once(server):
    async def main(method, script):
        async with httpx.AsyncClient() as client, asyncio.timeout(None) as limit:
            sending = asyncio.ensure_future(asyncio.to_thread(eventually, script.requests))
            sending.add_done_callback(lambda _: limit.reschedule(0))
            await client.request(method, script.url)

    def send(method):
        asyncio.run(main(method, server.script("hang")))

    assert (reason(send, "GET"), reason(send, "POST")) == ("attempts", "not_idempotent")


def test_streamed_body_cut_short_does_not_repeat_a_post(server):
    def with_requests(url):
        list(requests.post(url, stream=True).iter_content())

    def with_urllib3(url):
        urllib3.request("POST", url, preload_content=False).read()

    for send in (with_requests, with_urllib3):
        assert reason(send, server.script("cut").url) == "not_idempotent"


@each(ALL)
def test_redirect_loop_is_permanent(server, send):
    assert reason(send, "GET", server.script(redirect("/again")).url, on=None) == "permanent"


@each(ALL)
@pytest.mark.parametrize(("status", "expected"), [(503, "attempts"), (407, "permanent")])
def test_proxy_that_refuses_a_tunnel_has_sent_nothing_on(send, status, expected):
    with answering(b"HTTP/1.1 %d No\r\ncontent-length: 0\r\n\r\n" % status) as address:
        assert reason(send, "POST", f"https://{address}/", 30, f"http://{address}") == expected


@each(ALL)
@pytest.mark.parametrize("answer", [INTERNAL_ERROR_ALERT, b""], ids=["alert", "closed"])
def test_post_whose_handshake_failed_in_passing_is_repeated(send, answer):
    with answering(answer) as address:
        assert reason(send, "POST", f"https://{address}/") == "attempts"


@each(ALIKE)
def test_spent_quota_is_permanent(server, send):
    spent = server.script({"status": 429, "body": '{"error": {"code": "insufficient_quota"}}'})
    assert reason(send, "GET", spent.url, on=None) == "permanent"
    assert reason(send, "GET", server.script(429).url) == "attempts"


def test_keyed_retry_that_meets_its_original_is_repeated(server):
    def pay(url):
        return httpx.post(url, headers={"Idempotency-Key": "order-17"}).raise_for_status()

    assert retry(pay)(server.script("reset", 409, 201).url).status_code == 201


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
