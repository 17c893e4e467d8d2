"""Downloads and resumed bodies, through every client, over real sockets."""

import asyncio
import contextlib
import errno
import functools
import hashlib
import json
import os
import pickle
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import httpx
import httpx2
import pytest
import requests
import trio

import relance.aiohttp
import relance.httpx
import relance.httpx2
import relance.requests
from helpers import eventually, python
from relance import Budget, Bulkhead, DownloadError, Hedge, Policy, retry, retry_info

CUT = {"cut_after": 600_000}
STALL = {**CUT, "fault": "stall"}
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


class Blocking:
    """The three ways to receive a body, as blocking functions, whatever the client is."""

    def __init__(self, make, policy):
        self.make = functools.partial(make, retry=policy)

    def file(self, *args, **options):
        with self.make() as client:
            client.download(*args, **options)


class Requests(Blocking):
    def buffer(self, url, headers, got):
        with self.make() as session:
            got.append(session.get(url, headers=headers).content)

    def stream(self, url, headers, got):
        with (
            self.make(resume=True) as session,
            session.get(url, headers=headers, stream=True) as it,
        ):
            got.extend(it.iter_content(50_000))


class Httpx(Blocking):
    def buffer(self, url, headers, got):
        with self.make() as client:
            got.append(client.get(url, headers=headers).content)

    def stream(self, url, headers, got):
        with (
            self.make(resume=True, follow_redirects=True) as client,
            client.stream("GET", url, headers=headers) as response,
        ):
            got.extend(response.iter_bytes())


class AsyncHttpx:
    def __init__(self, run, make, policy):
        self.make = functools.partial(make, retry=policy)
        for way in ("file", "buffer", "stream"):
            awaited = getattr(self, f"{way}_async")
            setattr(self, way, lambda *a, it=awaited, **k: run(functools.partial(it, *a, **k)))

    async def file_async(self, *args, **options):
        async with self.make() as client:
            await client.download(*args, **options)

    async def buffer_async(self, url, headers, got):
        async with self.make() as client:
            got.append((await client.get(url, headers=headers)).content)

    async def stream_async(self, url, headers, got):
        async with (
            self.make(resume=True, follow_redirects=True) as client,
            client.stream("GET", url, headers=headers) as response,
        ):
            async for chunk in response.aiter_bytes():
                got.append(chunk)


class Aiohttp(AsyncHttpx):
    async def buffer_async(self, url, headers, got):
        async with self.make() as session, session.get(url, headers=headers) as response:
            got.append(await response.read())

    async def stream_async(self, url, headers, got):
        async with self.make(resume=True) as session, session.get(url, headers=headers) as response:
            async for chunk in response.content.iter_chunked(50_000):
                got.append(chunk)


def on_asyncio(function):
    return asyncio.run(function())


def without_tls(make):
    """Loading the authorities takes longer than a test."""
    return functools.partial(make, verify=False)


CLIENTS = {
    "requests": functools.partial(Requests, relance.requests.Session),
    "aiohttp": functools.partial(Aiohttp, on_asyncio, relance.aiohttp.ClientSession),
    "httpx": functools.partial(Httpx, without_tls(relance.httpx.Client)),
    "httpx-asyncio": functools.partial(
        AsyncHttpx, on_asyncio, without_tls(relance.httpx.AsyncClient)
    ),
    "httpx2": functools.partial(Httpx, without_tls(relance.httpx2.Client)),
    "httpx2-trio": functools.partial(AsyncHttpx, trio.run, without_tls(relance.httpx2.AsyncClient)),
}


@pytest.fixture(params=CLIENTS)
def client(request):
    return lambda **options: CLIENTS[request.param](Policy(delay=0.001, **options))


@pytest.fixture
def path(tmp_path):
    """The only file in its folder."""
    (tmp_path / "file").write_text("old")
    return tmp_path / "file"


def assert_untouched(path):
    assert (os.listdir(path.parent), path.read_text()) == (["file"], "old")


def serve(server, size, *steps):
    return server.script(*steps, file={"size": size})


def fetched(url, body=None):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, body) as response:
        return response.read()


def problem_of(error):
    return error.problem if isinstance(error, DownloadError) else "other"


@pytest.mark.parametrize("way", ["file", "buffer", "stream"])
@pytest.mark.parametrize("name", CLIENTS)
def test_every_scenario_ends_with_the_right_bytes(server, name, way, tmp_path):
    is_aiohttp = name == "aiohttp"
    # aiohttp has returned the response when `read` begins, so that cannot start over either.
    rows = "stream" if is_aiohttp and way == "buffer" else way
    is_decoded = way == "buffer" or (is_aiohttp and way == "stream")
    names = server.control("GET", f"/downloads/{rows}/{'decoded' if is_decoded else 'raw'}")
    assert len(names) > 30

    def play(row):
        made = server.control("POST", "/downloads", row)
        client = CLIENTS[name](Policy.from_dict(made["policy"], budget=Budget()))
        folder, got, failure, error = tmp_path / made["id"], [], "", None
        folder.mkdir()
        try:
            if way == "file":
                client.file(made["url"], folder / "file", headers=made["headers"])
            else:
                getattr(client, way)(made["url"], made["headers"], got)
        except Exception as raised:
            error = raised
            failure = f"/{problem_of(raised.__cause__ if rows != way else raised)}"
        for file in folder.iterdir():
            got.append(file.read_bytes())
            file.unlink()
        verdict = fetched(f"{server.url}/downloads/{made['id']}/{rows}{failure}", b"".join(got))
        return [f"{row}: {problem} ({error!r})" for problem in json.loads(verdict)]

    with ThreadPoolExecutor(4) as pool:
        assert [problem for found in pool.map(play, names) for problem in found] == []


def test_only_the_right_digest_replaces_the_file_also_after_starting_over(server, client, path):
    right = fetched(serve(server, 2_000_000, {"version": 1}).url)
    sha256 = hashlib.sha256(right).hexdigest()
    with pytest.raises(DownloadError, match="SHA-256") as raised:
        client().file(serve(server, 2_000_000).url, path, sha256=sha256)
    assert raised.value.problem == "digest"
    assert_untouched(path)

    changing = serve(server, 2_000_000, CUT, {"version": 1})
    client().file(changing.url, str(path), sha256=f" {sha256.upper()}\n")
    assert path.read_bytes() == right


@pytest.mark.parametrize("fault", ["digest", "changed", "encoding", "status", "disk"])
def test_a_fault_that_no_attempt_mends_is_a_give_up_also_for_an_outer_retry(
    server, client, path, fault
):
    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    steps, options = {
        "digest": ([200], {"sha256": "0" * 64}),
        "changed": ([CUT, {"version": 1}], None),
        "encoding": ([{"headers": {"content-encoding": "br"}}], {}),
        "status": ([204], {}),
        "disk": ([200], {"on_progress": fill_the_disk}),
    }[fault]
    script = server.script(*steps) if fault == "encoding" else serve(server, 2_000_000, *steps)
    events = []
    ours = client(on_give_up=events.append)

    @retry(delay=0.001)
    def load():
        if options is None:
            return ours.stream(script.url, {}, [])
        return ours.file(script.url, path, **options)

    with pytest.raises((DownloadError, OSError)) as raised:
        load()
    assert getattr(raised.value, "problem", "disk") == fault
    assert [(it.reason, it.error) for it in events] == [("permanent", raised.value)]
    assert ours.make.keywords["retry"].stats().give_ups["permanent"] == 1
    assert len(script.requests()) == len(steps)
    assert_untouched(path)


def test_bad_arguments_are_refused_before_any_request(server, client, path):
    script = serve(server, 10)
    for to, options, kind, cause in [
        (path, {"sha256": "abc"}, ValueError, "64 hexadecimal digits"),
        (path, {"on_progress": 1}, TypeError, "on_progress must be a function"),
        (path, {"sha": "abc"}, TypeError, "sha"),
        (path.parent, {}, ValueError, "regular file"),
        (f"{path.parent}/new/", {}, ValueError, "regular file"),
        (path.parent / "missing" / "file", {}, FileNotFoundError, "missing'$"),
    ]:
        with pytest.raises(kind, match=cause):
            client().file(script.url, to, **options)
    assert script.requests() == []
    assert_untouched(path)


def test_a_range_among_the_clients_own_headers_is_kept(server, client, path):
    def with_range(**options):
        made = make(**options)
        made.headers["Range"] = "bytes=100-1000099"
        return made

    ours = client()
    make, ours.make = ours.make, with_range
    ours.file(serve(server, 2_000_000, CUT).url, path)
    assert path.read_bytes() == fetched(serve(server, 2_000_000).url)[100:1_000_100]


def test_a_fallback_makes_no_file_and_the_error_says_why(server, client, path):
    with pytest.raises(DownloadError, match="status 503") as raised:
        client(fallback=lambda _: "spare").file(serve(server, 10, 503).url, path)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (error.status, retry_info(error).reason) == (503, "attempts")
    assert_untouched(path)


@pytest.mark.parametrize("body", [{"content-encoding": "gzip"}, {"content-encoding": "br"}])
def test_a_body_that_cannot_be_decoded_makes_no_file(server, client, path, body):
    with pytest.raises(DownloadError, match="cannot be decoded"):
        client().file(server.script({"headers": body}).url, path)
    assert_untouched(path)


@pytest.mark.parametrize("raised", [ConnectionError, KeyboardInterrupt])
def test_a_callback_that_raises_ends_the_download_at_once(server, client, path, raised):
    def report(*_):
        raise raised

    script = serve(server, 2_000_000, STALL)
    with pytest.raises(raised):
        client().file(script.url, path, on_progress=report)
    assert len(script.requests()) == 1
    assert_untouched(path)


def test_the_deadline_covers_the_body(server, client, path):
    began = time.monotonic()
    with pytest.raises((OSError, httpx.ReadTimeout, httpx2.ReadTimeout)) as raised:
        client(deadline=0.5).file(serve(server, 2_000_000, STALL).url, path)
    assert retry_info(raised.value).reason == "deadline"
    assert time.monotonic() - began < 10
    assert_untouched(path)


def test_attempt_timeout_ends_at_the_headers(server, client, path):
    script = server.script("hang", {"body": "new", "body_delay_ms": 1500})
    client(attempt_timeout=1).file(script.url, path)
    assert (path.read_text(), len(script.requests())) == ("new", 2)


def test_more_cuts_than_the_budget_holds_are_one_call_with_one_slot(server, client, path):
    reports, script = [], serve(server, 6_000_000, {"cut_after": 100_000})
    client(bulkhead=Bulkhead(1)).file(script.url, path, on_progress=lambda *it: reports.append(it))
    assert reports == sorted(set(reports))
    assert reports[-1] == (6_000_000, 6_000_000)


def test_a_cancellation_leaves_nothing_behind(server, loop, path):
    script = serve(server, 2_000_000, STALL)

    async def cancel():
        async with relance.httpx.AsyncClient() as client:
            assert await loop.cancel_after(0.5, lambda: client.download(script.url, path))
            assert_untouched(path)

    loop.run(cancel)
    eventually(lambda: script.record()["open_requests"] == 0)


@pytest.mark.parametrize("name", ["aiohttp", "httpx-asyncio"])
def test_a_download_is_never_hedged(server, name, path):
    script = serve(server, 2_000_000, {"delay_ms": 300})
    CLIENTS[name](Policy(hedge=Hedge(after=0.01))).file(script.url, path)
    assert len(script.requests()) == 1


@posix
def test_a_full_disk_leaves_nothing_behind_and_is_not_retried(server, path):
    script = serve(server, 2_000_000)
    source = f"""
import errno, resource, relance.requests
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    relance.requests.Session().download({script.url!r}, {str(path)!r})
except OSError as error:
    print(errno.errorcode[error.errno])
"""
    assert (python(source), len(script.requests())) == ("EFBIG", 1)
    assert_untouched(path)


@posix
def test_a_link_is_written_through_and_a_private_file_stays_private(server, path):
    path.chmod(0o600)
    path.with_name("link").symlink_to(path)
    relance.requests.Session().download(serve(server, 10).url, path.with_name("link"))
    assert (path.stat().st_size, path.stat().st_mode & 0o777) == (10, 0o600)


@pytest.mark.parametrize("make", [relance.requests.Session, relance.httpx.Client])
def test_a_buffered_get_that_resumed_looks_like_one_that_did_not(server, make):
    with make() as client:
        response = client.get(serve(server, 2_000_000, CUT).url)
    assert (response.status_code, response.headers["content-length"]) == (200, "2000000")
    assert "range" not in response.request.headers
    assert (len(response.text), retry_info(response).attempts > 1) == (2_000_000, True)


def test_a_stream_resumes_only_if_asked_to_and_only_a_get(server):
    for method, resume in [("GET", False), ("POST", True)]:
        script = serve(server, 2_000_000, CUT)
        with pytest.raises(requests.RequestException):
            _ = (
                relance.requests.Session(resume=resume)
                .request(method, script.url, stream=True)
                .content
            )
        with (
            relance.httpx.Client(resume=resume) as client,
            client.stream(method, script.url) as response,
            pytest.raises(httpx.TransportError),
        ):
            response.read()
        assert len(script.requests()) == 2


def test_closing_a_resumed_stream_frees_its_connection(server):
    script = serve(server, 2_000_000, CUT, STALL)
    with relance.requests.Session(resume=True) as session:
        with session.get(script.url, stream=True) as response:
            assert len(response.raw.read(700_000)) == 700_000
        eventually(lambda: script.record()["open_requests"] == 0)


def test_aiohttp_keeps_its_total_timeout_and_never_ends_a_body_early(server):
    async def read():
        async with relance.aiohttp.ClientSession(resume=True) as session:
            limit = aiohttp.ClientTimeout(total=1)
            async with session.get(serve(server, 2_000_000, STALL).url, timeout=limit) as response:
                with pytest.raises(TimeoutError):
                    await response.read()
            async with session.get(serve(server, 2_000_000, STALL).url) as response:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(response.content.read(), 0.5)
                with pytest.raises(aiohttp.ClientPayloadError):
                    await response.content.read()

    asyncio.run(read())
