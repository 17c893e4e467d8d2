"""What a framework raises to steer its own code passes through."""

import asyncio

import httpx
import pytest

from helpers import Flaky
from relance import Breaker, retry

pytestmark = [pytest.mark.checkout, pytest.mark.usefixtures("virtual_time")]


def runs(error, **options):
    flaky = Flaky(error)
    with pytest.raises(type(error)):
        retry(flaky, **options)()
    return flaky.calls


def replies(status):
    import aiohttp.web
    import fastapi
    import tornado.web
    import werkzeug.exceptions

    return [
        fastapi.HTTPException(status),
        tornado.web.HTTPError(status),
        werkzeug.exceptions.default_exceptions[status](),
        {429: aiohttp.web.HTTPTooManyRequests, 503: aiohttp.web.HTTPServiceUnavailable}[status](),
    ]


def test_reply_below_500_passes_through_and_leaves_the_breaker_closed():
    import aiohttp.web
    import django.core.exceptions
    import django.http
    import tornado.web

    others = [django.http.Http404(), django.core.exceptions.PermissionDenied()]
    others += [aiohttp.web.HTTPOk(), aiohttp.web.HTTPFound("/"), tornado.web.Finish()]
    breaker = Breaker(consecutive_failures=1)
    for error in replies(429) + others:
        assert runs(error, breaker=breaker) == 1, error
    assert breaker.state == "closed"


def test_reply_of_503_is_retried():
    assert [runs(error) for error in replies(503)] == [4, 4, 4, 4]


def test_celery_tasks_own_retry_queues_one_message():
    import celery

    app = celery.Celery(broker="memory://", set_as_current=False)

    @app.task(bind=True)
    @retry
    def task(self):
        raise self.retry(exc=ConnectionResetError(), countdown=1)

    task.push_request(id="1", called_directly=False, args=(), kwargs={})
    with pytest.raises(celery.exceptions.Retry):
        task.run()
    with app.connection() as connection:
        assert connection.default_channel.queue_purge("celery") == 1


def test_celerys_soft_time_limit_ends_the_task():
    from celery.exceptions import SoftTimeLimitExceeded

    assert runs(SoftTimeLimitExceeded()) == 1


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
