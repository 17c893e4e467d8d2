"""The clients rely on these private parts of their libraries. A new release may move them."""

import asyncio
import inspect
import io
import socket

import aiohttp
import httpx
import httpx2
import pytest
import requests

from relance._http import library_options


@pytest.mark.parametrize("library", [httpx, httpx2])
def test_httpx_sends_each_hop_through_one_method(library):
    for client in (library.Client, library.AsyncClient):
        assert list(inspect.signature(client._send_single_request).parameters)[1:] == ["request"]
        assert list(inspect.signature(client._send_handling_auth).parameters)[1:3] == [
            "request",
            "auth",
        ]
        assert "self._send_single_request(" in inspect.getsource(client._send_handling_redirects)
        hops = inspect.getsource(client._send_handling_redirects)
        assert "self._build_redirect_request(request, response)" in hops
        assert "history=[]" in inspect.getsource(client.send)
        assert list(inspect.signature(client.send).parameters)[1:] == [
            "request",
            "stream",
            "auth",
            "follow_redirects",
        ]


@pytest.mark.parametrize("library", [httpx, httpx2])
def test_httpx_streams_show_their_source(library):
    file = io.BytesIO()
    assert library.Request("PUT", "/", content=file).stream._stream is file
    assert library.Request("PUT", "/", files={"a": file}).stream.fields[0].file is file


def test_urllib3_response_shows_its_socket(server):
    with requests.get(server.script(200).url, stream=True) as response:
        assert isinstance(response.raw._fp.fp.raw._sock, socket.socket)
        assert response.raw._original_response.status == 200


@pytest.mark.parametrize("library", [httpx, httpx2])
def test_httpcore_stream_shows_its_http2_connection(server, library):
    client = library.Client(http1=False, http2=True)
    with client, client.stream("GET", server.script(200).url) as response:
        stream = response.stream._stream._httpcore_stream._stream
        connection = stream._connection
        assert (
            connection._h2_state.streams.keys() <= connection._events.keys() == {stream._stream_id}
        )
        assert not connection._read_lock._lock.locked()


def test_aiohttp_has_a_switch_for_its_own_resend():
    async def main():
        async with aiohttp.ClientSession() as session:
            return session._retry_connection, tuple(session._middlewares)

    assert asyncio.run(main()) == (True, ())
    assert {"middlewares", "timeout"} <= set(
        inspect.signature(aiohttp.ClientSession._request).parameters
    )


@pytest.mark.parametrize(
    ("options", "client"),
    [
        (library_options.HttpxOptions, httpx.Client),
        (library_options.HttpxOptions, httpx2.AsyncClient),
        (library_options.AdapterOptions, requests.adapters.HTTPAdapter),
        (library_options.AiohttpOptions, aiohttp.ClientSession),
    ],
)
def test_type_checkers_know_every_option_of_the_library(options, client):
    known = options.__optional_keys__ - library_options.ClientOptions.__optional_keys__
    assert known == inspect.signature(client).parameters.keys() - {"base_url"} | known & {
        "base_url"
    }


def test_aiohttp_reads_wait_in_one_place_and_count_their_bytes():
    assert "_cursor" in aiohttp.StreamReader.__slots__
    for read in ("read", "readany", "readuntil", "readchunk"):
        assert "await self._wait(" in inspect.getsource(getattr(aiohttp.StreamReader, read))


def test_aiohttp_payloads_show_their_source():
    for source in (io.BytesIO(), bytearray()):
        assert aiohttp.get_payload(source)._value is source
