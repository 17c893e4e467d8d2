"""Makes one scenario's call through each real client. The protocol is in tests/README.md."""

import asyncio
import base64
import contextlib
import functools
import io
import ssl
import tempfile

import aiohttp
import httpx
import httpx2
import requests
import trio

import relance.aiohttp
import relance.httpx
import relance.httpx2
import relance.requests
from relance import Policy, retry_info


class Pipe(io.RawIOBase):
    """A file that cannot seek."""

    def __init__(self, content):
        self._source = io.BytesIO(content)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self._source.readinto(buffer)


async def async_chunks(content):
    yield content


class Run:
    def __init__(self, call, **overrides):
        vars(self).update(call, **overrides)
        self.bytes = self.content.encode()
        self.buffer = bytearray(self.bytes)
        self.timeout = self.timeout_ms / 1000 if self.timeout_ms else None
        self.auth = self.auth and tuple(self.auth)
        self.options = {
            "retry": Policy.from_dict(
                self.policy,
                idempotent=self.idempotent,
                on_retry=self.on_retry,
                on=None if self.predicate is None else lambda _: self.predicate,
            ),
            "idempotency_key": self.idempotency_key,
            "statuses": self.statuses,
        }

    def on_retry(self, _):
        self.outcome["attempts"] += 1
        self.buffer[:] = b"x" * len(self.buffer)

    def tls(self):
        return ssl.create_default_context(cafile=self.ca_file) if self.ca_file else True

    @contextlib.contextmanager
    def one_call(self):
        self.outcome = {"status": None, "body_length": 0, "reason": None, "attempts": 1}
        with tempfile.TemporaryFile() as self.file:
            try:
                yield
            except Exception as error:
                self.outcome.update(error=repr(error), reason=self.reason_of(error))

    def reason_of(self, value):
        info = retry_info(value)
        return info and info.reason

    def got(self, response, status, body):
        self.outcome.update(status=status, body_length=len(body), reason=self.reason_of(response))

    def payload(self, raw, chunks):
        """The keyword argument that carries the body; `raw` names the one for unencoded bytes."""
        self.file.write(b"skipped" + self.bytes)
        self.file.seek(len("skipped"))
        return {
            None: {},
            "bytes": {raw: self.bytes},
            "mutated_buffer": {raw: self.buffer},
            "file": {raw: self.file},
            "stream": {raw: chunks},
            "form": {"data": {"field": self.content}},
            "multipart": {"files": {"field": ("name", io.BytesIO(self.bytes))}},
            "multipart_stream": {"files": {"field": ("name", Pipe(self.bytes))}},
        }[self.body]


def httpx_options(library, run):
    return {
        "verify": run.tls(),
        "proxy": run.proxy,
        "auth": run.auth,
        "timeout": run.timeout,
        "follow_redirects": run.follow_redirects,
        "limits": library.Limits(max_connections=run.pool_size),
        **run.options,
    }


def httpx_request(client, run, chunks):
    # httpx announces a file's whole length, whatever its offset, unless it is told the length.
    length = {"content-length": str(len(run.bytes))} if run.body == "file" else {}
    payload = run.payload("content", chunks)
    return client.build_request(run.method, run.url, headers=run.headers | length, **payload)


def through_httpx(library, ours, run, judge):
    with ours.Client(**httpx_options(library, run)) as client:
        for _ in range(run.calls):
            with run.one_call():
                request = httpx_request(client, run, iter([run.bytes]))
                response = client.send(request, stream=run.stream_response)
                run.got(response, response.status_code, response.read())
        return judge()


async def through_async_httpx(library, ours, run, judge):
    async with ours.AsyncClient(**httpx_options(library, run)) as client:
        for _ in range(run.calls):
            with run.one_call():
                request = httpx_request(client, run, async_chunks(run.bytes))
                response = await client.send(request, stream=run.stream_response)
                run.got(response, response.status_code, await response.aread())
        return judge()


def through_requests(run, judge):
    with relance.requests.Session(**run.options) as session:
        if run.pool_size:
            pool = requests.adapters.HTTPAdapter(pool_maxsize=run.pool_size, pool_block=True)
            session.mount("http://", pool)
        for _ in range(run.calls):
            with run.one_call():
                response = session.request(
                    run.method,
                    run.url,
                    headers=run.headers,
                    auth=run.auth,
                    timeout=run.timeout,
                    verify=run.ca_file,
                    proxies=run.proxy and {"all": run.proxy},
                    allow_redirects=run.follow_redirects,
                    stream=run.stream_response,
                    **run.payload("data", iter([run.bytes])),
                )
                run.got(response, response.status_code, response.content)
        return judge()


def aiohttp_body(run):
    payload = run.payload("data", async_chunks(run.bytes))
    if "files" not in payload:
        return payload.get("data")
    name, file = payload["files"]["field"]
    form = aiohttp.FormData()
    form.add_field("field", file, filename=name)
    return form


async def through_aiohttp(run, judge):
    token = run.auth and base64.b64encode(":".join(run.auth).encode()).decode()
    async with relance.aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=run.tls(), limit=run.pool_size or 0),
        cookie_jar=aiohttp.CookieJar(unsafe=True),
        timeout=aiohttp.ClientTimeout(sock_read=run.timeout),
        headers=token and {"Authorization": f"Basic {token}"},
        proxy=run.proxy,
        trust_env=True,
        **run.options,
    ) as session:
        for _ in range(run.calls):
            with run.one_call():
                async with session.request(
                    run.method,
                    run.url,
                    headers=run.headers,
                    data=aiohttp_body(run),
                    allow_redirects=run.follow_redirects,
                ) as response:
                    run.got(response, response.status, await response.read())
        return judge()


def on_asyncio(function):
    return lambda *args: asyncio.run(function(*args))


#: Each takes a Run, and a function to call while the client is still open.
CLIENTS = {"requests": through_requests, "aiohttp": on_asyncio(through_aiohttp)}
for library, ours in ((httpx, relance.httpx), (httpx2, relance.httpx2)):
    awaited = functools.partial(through_async_httpx, library, ours)
    CLIENTS[library.__name__] = functools.partial(through_httpx, library, ours)
    CLIENTS[f"{library.__name__}-asyncio"] = on_asyncio(awaited)
    CLIENTS[f"{library.__name__}-trio"] = functools.partial(trio.run, awaited)
