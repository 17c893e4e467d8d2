"""redis-py and valkey-py, against a real Valkey."""

import asyncio
import importlib

import pytest

from relance import Breaker


@pytest.fixture(params=["redis", "valkey"])
def library(request):
    return request.param


@pytest.fixture
def connect(library, valkey_server):
    def connect(module=library, **options):
        no_retries = importlib.import_module(f"{module}.retry").Retry(
            importlib.import_module(f"{library}.backoff").NoBackoff(), 0
        )
        client = importlib.import_module(module).Redis
        return client(host="127.0.0.1", port=valkey_server.port, retry=no_retries, **options)

    connect().flushall()
    return connect


@pytest.mark.parametrize("code", ["LOADING", "TRYAGAIN", "CLUSTERDOWN", "MASTERDOWN", "BUSY"])
def test_server_that_is_not_ready_is_retried_even_for_a_script(connect, reason, code):
    assert reason(connect().eval, f"return redis.error_reply('{code} later')", 0) == "attempts"


def test_pipeline_that_was_partly_turned_down_is_sent_once(connect, reason):
    def add():
        pipeline = connect().pipeline(transaction=False).incr("count")
        pipeline.eval("return redis.error_reply('READONLY replica')", 0).execute()

    assert (reason(add), connect().get("count")) == ("not_idempotent", b"1")


def test_mistakes_are_permanent(connect, reason):
    connect().set("text", "a")
    assert reason(connect().lpush, "text", 1, on=None) == "permanent"
    assert reason(connect(username="nobody", password="wrong").ping, on=None) == "permanent"


def test_watched_key_that_changed_is_retried_and_leaves_the_breaker_closed(connect, reason):
    def add():
        with connect().pipeline() as pipeline:
            pipeline.watch("count")
            connect().incr("count")
            pipeline.multi()
            pipeline.incr("count").execute()

    breaker = Breaker(consecutive_failures=1)
    assert (reason(add, breaker=breaker), breaker.state) == ("attempts", "closed")


def test_refused_command_is_repeated_whatever_it_does(connect, valkey_server, reason):
    valkey_server.tell("stop")
    try:
        assert reason(connect().incr, "count") == "attempts"
    finally:
        valkey_server.tell("start")


def test_command_with_no_answer_is_repeated_unless_it_adds_or_takes(connect, library, reason):
    async def pop():
        pipeline = connect(f"{library}.asyncio", socket_timeout=0.5).pipeline(transaction=False)
        await pipeline.get("count").blpop("empty", 0).execute()

    client = connect(socket_timeout=0.5)
    assert reason(client.xread, {"empty": "$"}, 1, 0) == "attempts"
    assert reason(client.blpop, "empty", 0) == "not_idempotent"
    assert reason(lambda: asyncio.run(pop())) == "not_idempotent"


def test_transaction_with_no_answer_is_sent_once(connect, valkey_server, reason):
    def add():
        with connect(socket_timeout=0.5).pipeline() as pipeline:
            pipeline.watch("count")
            pipeline.multi()
            valkey_server.tell("freeze")
            try:
                pipeline.set("count", 1).execute()
            finally:
                valkey_server.tell("thaw")

    assert reason(add) == "not_idempotent"
