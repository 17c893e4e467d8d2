"""What the scenario table cannot say."""

import asyncio
import gzip
import io
import json
import pickle
import time

import aiohttp
import httpx
import httpx2
import pytest
import requests

import relance.aiohttp
import relance.httpx
import relance.httpx2
import relance.requests
from clients import CLIENTS, Run
from helpers import ROOT, Flaky, eventually
from relance import Breaker, Budget, Bulkhead, CircuitOpen, Policy, retry, retry_info

CALL = json.loads((ROOT / "tests/http-scenarios.json").read_text())["call"]
QUICK = Policy(delay=0.001)
every_client = pytest.mark.parametrize("client", CLIENTS)
blocking = pytest.mark.parametrize(
    "make",
    [relance.httpx.Client, relance.httpx2.Client, relance.requests.Session],
    ids=["httpx", "httpx2", "requests"],
)


def get(client, url, policy, calls=1, **options):
    run = Run(CALL, url=url, calls=calls, ca_file=None)
    run.options = {"retry": policy, **options}
    return CLIENTS[client](run, lambda: run.outcome)


@every_client
def test_outage_drains_the_default_budget_and_spares_other_origins(server, virtual_time, client):
    dead, healthy = server.script(503), server.script(503, 503, 503, 200)
    assert get(client, dead.url, QUICK, calls=60)["reason"] == "budget"
    assert len(dead.requests()) < 125
    assert get(client, healthy.url, QUICK)["status"] == 200


@every_client
def test_response_is_whole_when_the_retry_is_refused_after_the_sleep(server, client):
    for size in (1000, 300_000):
        breaker = Breaker()
        policy = Policy(
            delay=0.05, jitter="none", breaker=breaker, on_retry=lambda _, b=breaker: b.force_open()
        )
        outcome = get(client, server.script({"status": 503, "size": size}).url, policy)
        assert (outcome["reason"], outcome["body_length"]) == ("circuit_open", size)


@every_client
def test_small_error_body_is_read_so_that_its_connection_is_reused(server, client):
    script = server.script(503, 200)
    assert get(client, script.url, Policy(delay=1, jitter="none"))["status"] == 200
    assert script.record()["connections"] == 1


@every_client
def test_stalled_error_body_leaves_no_socket_behind(server, client):
    script = server.script({"status": 503, "fault": "stall", "size": 2000}, 200)
    run = Run(CALL, url=script.url, ca_file=None)
    CLIENTS[client](run, lambda: eventually(lambda: script.record()["open_sockets"] == 1))
    assert run.outcome["status"] == 200


@every_client
def test_origins_of_one_key_drain_and_refill_one_level(server, virtual_time, client):
    policy = QUICK.replace(budget=Budget(capacity=4))

    def through(*steps, calls=1):
        return get(client, server.script(*steps).url, policy, calls, budget_key=lambda _: "all")

    through(503, calls=10)
    assert through(503, 503, 503, 200)["reason"] == "budget"
    through(200, calls=40)
    assert through(503, 503, 503, 200)["status"] == 200


@every_client
def test_longer_of_two_hints_holds(server, virtual_time, client):
    script = server.script({"status": 503, "headers": {"retry-after": ["1", "9"]}}, 200)
    get(client, script.url, QUICK)
    assert virtual_time.sleeps[0] >= 9


@every_client
def test_budget_can_be_turned_off(server, virtual_time, client):
    script = server.script(503)
    get(client, script.url, QUICK.replace(budget=None), calls=25)
    assert len(script.requests()) == 100


@blocking
def test_predicate_only_narrows_the_http_rules(server, make):
    post, narrowed = server.script(503), server.script("reset")
    with make(retry=QUICK.replace(on=lambda _: True)) as client:
        client.post(post.url)
    with make(retry=QUICK.replace(on=KeyError)) as client, pytest.raises(Exception, match="eset"):
        client.get(narrowed.url)
    assert (len(post.requests()), len(narrowed.requests())) == (1, 1)


@blocking
def test_retry_around_a_client_does_not_multiply(server, virtual_time, make):
    script = server.script(503)
    with make() as client, pytest.raises(Exception, match="503"):
        retry(lambda: client.get(script.url).raise_for_status())()
    assert len(script.requests()) == client.retry.stats().retries + 1 == 4


@blocking
def test_generated_key_does_not_license_an_outer_retry(server, virtual_time, make):
    script = server.script(503, payments=True)
    client = make(retry=Policy(attempts=1), idempotency_key=True)
    with client, pytest.raises(Exception, match="503"):
        retry(lambda: client.post(script.url).raise_for_status())()
    assert script.record()["charges"] == 1


def test_fallback_answers_for_a_client_that_got_no_response(server):
    policy = QUICK.replace(fallback=lambda _: httpx.Response(204))
    with relance.httpx.Client(retry=policy) as client:
        assert client.get(server.dead).raise_for_status().status_code == 204


@blocking
def test_open_breaker_sends_nothing(server, make):
    script, breaker = server.script(503), Breaker(consecutive_failures=1, open_for=100)
    with make(retry=QUICK.replace(breaker=breaker)) as client:
        assert client.get(script.url).status_code == 503
        with pytest.raises(CircuitOpen):
            client.get(script.url)
    assert len(script.requests()) == 1


@blocking
@pytest.mark.parametrize(
    "options",
    [
        {"statuses": [42]},
        {"statuses": "503"},
        {"idempotency_key": "order-1"},
        {"budget_key": 1},
        {"retry": 3},
        {"retry": Policy(until=bool)},
    ],
    ids=repr,
)
def test_bad_option_is_refused_when_the_client_is_made(make, options):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(options))}|until"):
        make(**options)


@blocking
def test_error_of_a_hook_closes_the_response(server, make):
    script = server.script({"status": 503, "fault": "stall", "size": 2000})
    with make(retry=Policy(on_retry=Flaky(KeyError))) as client, pytest.raises(KeyError):
        try:
            client.get(script.url)
        finally:
            eventually(lambda: script.record()["open_sockets"] == 0)


def upload(client, url, body):
    return client.put(url, **{"data" if isinstance(client, requests.Session) else "content": body})


@blocking
def test_buffer_changed_during_the_backoff_is_resent_as_it_was(server, make):
    script, buffer = server.script(503, 200), io.BytesIO(b"before")
    with make(retry=QUICK.replace(on_retry=lambda _: buffer.truncate(0))) as client:
        upload(client, script.url, buffer)
    assert [request["body"] for request in script.requests()] == ["before"] * 2


@blocking
def test_file_changed_during_the_backoff_is_not_resent(server, make, tmp_path):
    script, path = server.script(503, 200), tmp_path / "upload"
    path.write_text("before")
    policy = QUICK.replace(on_retry=lambda _: path.write_text("afterwards"))
    with make(retry=policy) as client, path.open("rb") as file:
        response = upload(client, script.url, file)
    assert (retry_info(response).reason, len(script.requests())) == ("body_not_replayable", 1)


def test_compressed_error_body_is_decoded_after_it_was_drained():
    def answer(_):
        body = httpx.ByteStream(gzip.compress(b"busy"))
        return httpx.Response(503, headers={"content-encoding": "gzip"}, stream=body)

    breaker = Breaker()
    policy = QUICK.replace(breaker=breaker, on_retry=lambda _: breaker.force_open())
    with relance.httpx.Client(retry=policy, transport=httpx.MockTransport(answer)) as client:
        assert client.get("http://localhost").text == "busy"


@pytest.mark.parametrize(("library", "ours"), [(httpx, relance.httpx), (httpx2, relance.httpx2)])
def test_transports_retry_for_a_client_made_elsewhere(server, loop, library, ours):
    script = server.script("reset", 503, 200, cycle=True)
    with library.Client(transport=ours.Transport(retry=QUICK)) as client:
        assert client.get(script.url).status_code == 200

    async def main():
        transport = ours.Transport(library.AsyncHTTPTransport(), retry=QUICK)
        async with library.AsyncClient(transport=transport) as client:
            return await client.get(script.url)

    assert loop.run(main).status_code == 200
    assert len(script.requests()) == 6


def test_client_over_our_own_transport_does_not_multiply(server):
    script, transport = server.script(503), relance.httpx.Transport(retry=QUICK)
    with relance.httpx.Client(retry=QUICK, transport=transport) as client:
        client.get(script.url)
    assert len(script.requests()) == 4


def test_request_sent_twice_gets_two_keys(server):
    script = server.script(200, payments=True)
    with relance.httpx.Client(idempotency_key=True) as client:
        request = client.build_request("POST", script.url)
        client.send(request)
        client.send(request)
    assert script.record()["charges"] == 2


def test_adapter_retries_for_a_session_made_elsewhere_and_both_pickle(server):
    script = server.script(503, 200, cycle=True)
    plain = requests.Session()
    plain.mount("http://", relance.requests.Adapter(retry=QUICK, pool_maxsize=2))
    for session in (plain, relance.requests.Session(retry=QUICK)):
        with pickle.loads(pickle.dumps(session)) as copy:
            assert copy.get(script.url).status_code == 200
    assert len(script.requests()) == 4


def test_patched_adapter_gets_keywords_as_it_does_from_requests(server, monkeypatch):
    real = requests.adapters.HTTPAdapter.send
    monkeypatch.setattr(
        requests.adapters.HTTPAdapter, "send", lambda it, request, **kw: real(it, request, **kw)
    )
    with relance.requests.Session(retry=QUICK) as session:
        assert session.get(server.script(503, 200).url).status_code == 200


def test_cancelled_backoff_leaves_no_socket_or_permit(server, loop):
    script, bulkhead = server.script({"status": 503, "fault": "stall", "size": 2000}), Bulkhead(1)

    async def main():
        policy = Policy(delay=600, jitter="none", bulkhead=bulkhead)
        async with relance.httpx.AsyncClient(retry=policy) as client:
            assert await loop.cancel_after(0.5, lambda: client.get(script.url))
            while script.record()["open_sockets"]:
                assert time.monotonic() < limit
                await loop.sleep(0.01)

    limit = time.monotonic() + 30
    loop.run(main)
    assert bulkhead.in_flight == 0


def test_time_limits_end_at_the_headers(server):
    script, policy = server.script({"fault": "stall", "size": 2000}), Policy(attempt_timeout=1)
    for client in (relance.httpx.Client, relance.requests.Session):
        started = time.monotonic()
        with (
            client(retry=policy.replace(attempts=1)) as ours,
            pytest.raises(Exception, match="ime"),
        ):
            ours.get(script.url, timeout=2)
        assert time.monotonic() - started >= 2


def test_aiohttp_total_timeout_is_a_deadline(server):
    script = server.script({"status": 429, "headers": {"retry-after": "50"}})

    async def main():
        async with (
            relance.aiohttp.ClientSession() as session,
            session.get(script.url, timeout=aiohttp.ClientTimeout(total=40)) as response,
        ):
            return retry_info(response).reason

    assert asyncio.run(main()) == "deadline"


def test_aiohttp_middlewares_see_each_attempt(server):
    script, seen = server.script(503, 200, cycle=True), []

    async def watch(request, handler):
        response = await handler(request)
        seen.append(response.status)
        return response

    async def main():
        async with relance.aiohttp.ClientSession(retry=QUICK, middlewares=[watch]) as session:
            await session.get(script.url, raise_for_status=True)
            await session.get(script.url, middlewares=[watch, watch])

    asyncio.run(main())
    assert seen == [503, 200, 503, 503, 200, 200]


def test_retry_around_an_aiohttp_session_repeats_no_post_and_does_not_multiply(
    server, virtual_time
):
    @retry
    async def call(method, url):
        async with relance.aiohttp.ClientSession(raise_for_status=True) as session:
            await session.request(method, url)

    for method, step, arrivals in (("GET", 503, 4), ("GET", "reset", 4), ("POST", "reset", 1)):
        script = server.script(step)
        with pytest.raises(aiohttp.ClientError):
            asyncio.run(call(method, script.url))
        assert len(script.requests()) == arrivals


@blocking
def test_predicate_sees_a_failed_response_as_the_librarys_own_error(server, make):
    for rejected, arrivals in ((503, 1), (502, 4)):
        script = server.script(503)
        policy = QUICK.replace(on=lambda error, it=rejected: error.response.status_code != it)
        with make(retry=policy) as client:
            assert client.get(script.url).status_code == 503
        assert len(script.requests()) == arrivals


@every_client
def test_predicate_that_declines_gives_one_request(server, client):
    script = server.script(503)
    outcome = get(client, script.url, QUICK.replace(on=lambda _: False))
    assert (outcome["status"], len(script.requests())) == (503, 1)
    assert outcome["body_length"] > 0


@blocking
def test_blank_key_is_replaced(server, make):
    script = server.script(503, 200, payments=True)
    with make(retry=QUICK, idempotency_key=True) as client:
        client.post(script.url, headers={"Idempotency-Key": ""})
    assert (len(script.requests()), script.record()["charges"]) == (2, 1)


def test_clients_made_for_each_request_share_one_budget(server, virtual_time):
    script = server.script(503)
    for _ in range(100):
        with relance.requests.Session(retry=QUICK) as session:
            session.get(script.url)
    assert len(script.requests()) < 170


def test_verdict_on_a_get_does_not_excuse_a_post(virtual_time):
    reset = Flaky(ConnectionResetError)
    with relance.httpx.Client(transport=httpx.MockTransport(reset)) as client:
        for method in ("GET", "POST"):
            with pytest.raises(ConnectionResetError):
                client.request(method, "http://localhost")
    assert reset.calls == 4 + 1


@every_client
@pytest.mark.parametrize("body", [{"size": 3_000_000}, {"size": 2000, "fault": "stall"}], ids=str)
def test_body_that_was_cut_for_a_refused_retry_says_so(server, client, body):
    breaker = Breaker()
    policy = QUICK.replace(breaker=breaker, on_retry=lambda _: breaker.force_open())
    outcome = get(client, server.script({"status": 503, **body}).url, policy)
    assert "relance closed the body" in outcome["error"]
