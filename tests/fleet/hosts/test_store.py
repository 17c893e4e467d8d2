"""What is particular to Python's store. `tests/` beside this folder has the protocol's tests."""

import gc
import json
import os
import pickle
import subprocess
import sys
import threading
import time

import pytest
import redis
import redis.asyncio

import relance
from relance.redis import Store


@pytest.fixture
def url():
    command = [os.environ["XTASK"], "serve", "valkey"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        yield json.loads(server.stdout.readline())["url"]


@pytest.fixture
def client(url):
    return redis.Redis.from_url(url)


@pytest.fixture
def store(client):
    store = Store(client, "payments")
    yield store
    store.close()


def until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def keepers():
    return {thread for thread in threading.enumerate() if thread.name == "relance"}


def run(source, *arguments):
    command = [sys.executable, "-c", source, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_wrong_client_is_refused_without_its_password(client):
    for wrong in ("redis://:hunter2@host", None, redis.Redis, client.pipeline()):
        with pytest.raises(TypeError, match="redis-py or valkey-py client") as raised:
            Store(wrong, "payments")
        assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("name", ["", "two words", "é", "a\n", "x" * 101, "redis://:pw@host"])
def test_wrong_name_is_refused(client, name):
    with pytest.raises(ValueError, match="name must be 1 to 100"):
        Store(client, name)


@pytest.mark.parametrize("guard", [relance.Breaker, relance.RateLimit])
def test_bare_client_is_refused_as_a_store(client, guard):
    with pytest.raises(TypeError, match=r"store must be a relance\.redis\.Store, got Redis"):
        guard(store=client)


def test_guard_with_a_store_refuses_to_be_pickled(store):
    with pytest.raises(TypeError, match="top level"):
        pickle.dumps(relance.Breaker(store=store))


def test_nothing_is_imported_without_a_store():
    source = (
        "import relance, sys; relance.Breaker(); print([m for m in sys.modules if 'redis' in m])"
    )
    assert run(source) == "[]"


def test_on_change_hears_the_fleet_and_may_raise(store):
    heard = []

    def on_change(state):
        heard.append(state)
        raise ValueError

    first, second = relance.Breaker(store=store), relance.Breaker(store=store, on_change=on_change)
    first.force_open()
    until(lambda: heard == ["forced_open"])
    first.reset()
    until(lambda: heard == ["forced_open", "closed"])
    assert second.state == "closed"


def test_threads_end_with_their_guard_or_their_store(store):
    before = keepers()
    dropped, kept = relance.Breaker(store=store), relance.RateLimit(100, store=store)
    assert len(keepers() - before) == 4
    del dropped
    gc.collect()
    until(lambda: len(keepers() - before) == 2)
    store.close()
    until(lambda: not keepers() - before)
    assert relance.Policy(rate_limit=kept).call(lambda: 7) == 7


def test_refusing_store_is_logged_once_for_two_guards_without_its_password(url, client, caplog):
    client.acl_setuser("app", enabled=True, passwords=["+hunter2"], commands=["+@connection"])
    store = Store(redis.Redis.from_url(url, username="app", password="hunter2"), "payments")
    limit, breaker = relance.RateLimit(1000, store=store), relance.Breaker(store=store)
    assert relance.Policy(rate_limit=limit, breaker=breaker).call(lambda: 7) == 7
    until(lambda: caplog.messages)
    time.sleep(1)
    client.execute_command("ACL SETUSER app +@all ~relance:*")
    until(lambda: len(caplog.messages) > 1)
    store.close()
    lost, back = caplog.messages
    assert lost.endswith("(NoPermissionError)")
    assert back == 'store "payments" is back'
    assert "hunter2" not in caplog.text + repr(limit)


def test_async_client_with_no_loop_is_logged_and_fails_no_call(url, caplog):
    store = Store(redis.asyncio.Redis.from_url(url), "payments")
    policy = relance.Policy(rate_limit=relance.RateLimit(1000, store=store))
    assert policy.call(lambda: 7) == 7
    until(lambda: "NoEventLoopError" in caplog.text)
    store.close()


def test_async_store_made_before_the_loop_joins_on_it_and_ends_quietly(url):
    source = """
import asyncio, sys, time, redis.asyncio, relance, relance.redis
client = redis.asyncio.Redis.from_url(sys.argv[1])
breaker = relance.Breaker(store=relance.redis.Store(client, "payments"))

async def main():
    await relance.Policy(breaker=breaker).call(asyncio.sleep, 0)
    while not await client.exists("relance:payments:breaker"):
        await asyncio.sleep(0.02)

asyncio.run(main())
time.sleep(1.5)
print("done")
"""
    assert run(source, url) == "done"


def test_forked_child_is_a_member_of_its_own(url, client):
    source = """
import os, sys, time, warnings, redis, relance, relance.redis
warnings.simplefilter("ignore", DeprecationWarning)
client = redis.Redis.from_url(sys.argv[1])
breaker = relance.Breaker(store=relance.redis.Store(client, "payments"))
child = os.fork()
while client.hlen("relance:payments:breaker") < 4:
    time.sleep(0.02)
if child:
    breaker.force_open()
    print(os.waitpid(child, 0)[1])
else:
    while breaker.state != "forced_open":
        time.sleep(0.02)
    os._exit(0)
"""
    assert run(source, url) == "0"
