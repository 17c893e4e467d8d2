"""psycopg, asyncpg and SQLAlchemy over both, against a real PostgreSQL."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import psycopg
import pytest
import sqlalchemy
from sqlalchemy.ext.asyncio import create_async_engine

from relance import Breaker, Policy, retry_info, transient

INSERT = "insert into payments values (1)"
KILL = "select pg_terminate_backend(pg_backend_pid())"


def with_psycopg(url, *statements):
    with psycopg.connect(url) as connection:
        for statement in statements:
            connection.execute(statement)


def with_psycopgs_block(url, *statements):
    async def main():
        connection = await psycopg.AsyncConnection.connect(url, autocommit=True)
        async with connection, connection.transaction():
            for statement in statements:
                await connection.execute(statement)

    asyncio.run(main())


def with_asyncpg(url, *statements):
    async def main():
        connection = await asyncpg.connect(url)
        try:
            async with connection.transaction():
                for statement in statements:
                    await connection.execute(statement)
        finally:
            await connection.close()

    asyncio.run(main())


def with_sqlalchemy(url, *statements):
    url = sqlalchemy.make_url(url).set(drivername="postgresql+psycopg")
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def with_async_sqlalchemy(url, *statements):
    async def main():
        async with create_async_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
            for statement in statements:
                await connection.exec_driver_sql(statement)

    url = sqlalchemy.make_url(url).set(drivername="postgresql+asyncpg", query={})
    asyncio.run(main())


DRIVERS = [with_psycopg, with_psycopgs_block, with_asyncpg, with_sqlalchemy, with_async_sqlalchemy]
each = pytest.mark.parametrize("transact", DRIVERS)


@pytest.fixture(autouse=True)
def amounts(postgres):
    def amounts():
        with psycopg.connect(postgres.url) as connection:
            return [amount for (amount,) in connection.execute("select amount from payments")]

    with_psycopg(
        postgres.url, "drop table if exists payments", "create table payments (amount int)"
    )
    return amounts


def test_200_contending_serializable_transactions_all_commit(postgres, amounts):
    with_psycopg(postgres.url, "insert into payments values (0)")
    breaker = Breaker(consecutive_failures=3)
    policy = Policy(on=transient, attempts=100, delay=0.01, max_delay=0.2, breaker=breaker)
    isolate = "set transaction isolation level serializable"
    add = "update payments set amount = amount + 1 where pg_sleep(0.002) is not null"

    def work(number):
        policy.call(DRIVERS[number % len(DRIVERS)], postgres.url, isolate, add)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(200)))
    assert (amounts(), breaker.state) == ([200], "closed")
    assert policy.stats().retries > 0


def test_restart_is_ridden_out(postgres, amounts):
    failed = threading.Semaphore(0)
    policy = Policy(
        on=transient, attempts=300, delay=0.05, max_delay=0.2, on_retry=lambda _: failed.release()
    )
    postgres.tell("stop")
    with ThreadPoolExecutor(len(DRIVERS)) as pool:
        calls = [pool.submit(policy.call, transact, postgres.url, INSERT) for transact in DRIVERS]
        were_refused = all(failed.acquire(timeout=20) for _ in range(2 * len(DRIVERS)))
        postgres.tell("start")
        for call in calls:
            call.result()
    assert were_refused and len(amounts()) == len(DRIVERS)


@each
def test_lost_commit_leaves_one_row(postgres, amounts, reason, transact):
    assert reason(transact, postgres.lossy_url, INSERT, on=None) == "not_idempotent"
    assert amounts() == [1]
    assert reason(transact, postgres.lossy_url, INSERT, idempotent=True) == "attempts"


def test_lost_commit_is_seen_behind_the_rollback_that_fails_after_it(postgres, amounts, reason):
    def pay():
        connection = psycopg.connect(postgres.lossy_url)
        try:
            connection.execute(INSERT)
            connection.commit()
        except psycopg.Error:
            connection.rollback()
            raise

    assert reason(pay, on=None) == "not_idempotent"
    assert amounts() == [1]


@pytest.mark.parametrize("driver", [asyncpg, psycopg.AsyncConnection], ids=["asyncpg", "psycopg"])
def test_commit_that_a_time_limit_cut_off_is_not_repeated(postgres, driver):
    with_psycopg(
        postgres.url,
        "create or replace function slow() returns trigger language plpgsql"
        " as 'begin perform pg_sleep(3); return null; end'",
        "create constraint trigger slow after insert on payments initially deferred"
        " for each row execute function slow()",
    )

    async def pay(connection):
        async with connection.transaction():
            await connection.execute(INSERT)

    async def main():
        connection = await driver.connect(postgres.url)
        with pytest.raises(TimeoutError) as caught:
            await Policy(attempt_timeout=1)(pay)(connection)
        await connection.close()
        return retry_info(caught.value).reason

    assert asyncio.run(main()) == "not_idempotent"


@each
def test_connection_lost_in_a_transaction_is_retried(postgres, amounts, reason, transact):
    assert reason(transact, postgres.url, f"{INSERT} returning ({KILL})") == "attempts"
    assert amounts() == []


def test_connection_lost_outside_a_transaction_repeats_a_read_and_not_a_write(postgres, reason):
    def with_psycopg(statement):
        with psycopg.connect(postgres.url, autocommit=True) as connection:
            connection.execute(psycopg.sql.SQL(statement))

    async def fetch(statement):
        await (await asyncpg.connect(postgres.url)).fetch(statement)

    for run in (with_psycopg, lambda statement: asyncio.run(fetch(statement))):
        assert reason(run, KILL) == "attempts"
        assert reason(run, f"{INSERT} returning ({KILL})") == "not_idempotent"


@each
def test_mistakes_are_permanent_and_leave_the_breaker_closed(postgres, reason, transact):
    with_psycopg(postgres.url, "create unique index on payments (amount)", INSERT)
    options = {"on": None, "breaker": Breaker(consecutive_failures=1)}
    assert reason(transact, postgres.url, INSERT, **options) == "permanent"
    assert reason(transact, postgres.url, "selec 1", **options) == "permanent"
    missing = sqlalchemy.make_url(postgres.url).set(database="missing").render_as_string(False)
    assert reason(transact, missing, **options) == "permanent"
    assert options["breaker"].state == "closed"


@each
def test_row_that_is_locked_is_retried(postgres, reason, transact):
    with psycopg.connect(postgres.url) as holder:
        holder.execute("lock table payments")
        assert reason(transact, postgres.url, "lock table payments nowait") == "attempts"


@each
def test_too_many_connections_are_retried(postgres, reason, transact):
    with_psycopg(
        postgres.url, "drop role if exists few", "create role few login connection limit 0"
    )
    url = sqlalchemy.make_url(postgres.url).set(username="few").render_as_string(False)
    assert reason(transact, url) == "attempts"
