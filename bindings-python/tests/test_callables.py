import asyncio
import functools
import gc
import inspect
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from helpers import Flaky
from relance import Policy, retry, retry_info

pytestmark = pytest.mark.usefixtures("virtual_time")


def test_arguments_reach_every_attempt():
    target = mock.Mock(side_effect=[OSError, "done"])
    assert Policy().call(target, 1, function=2, self=3) == "done"
    assert target.call_args_list == [mock.call(1, function=2, self=3)] * 2


def test_async_function_is_retried(loop):
    wrapped = retry(Flaky(OSError, OSError, "done").awaited)
    assert inspect.iscoroutinefunction(wrapped)
    assert loop.run(wrapped) == "done"


def test_methods_are_retried_under_either_order_of_decorators():
    class Service:
        @retry
        def method(self, flaky):
            return flaky(), self

        @retry
        @classmethod
        def outside(cls, flaky):
            return flaky(), cls

        @classmethod
        @retry
        def inside(cls, flaky):
            return flaky(), cls

        @retry(attempts=2)
        @staticmethod
        def static_outside(flaky):
            return flaky()

        @staticmethod
        @retry
        def static_inside(flaky):
            return flaky()

    service = Service()
    assert service.method(Flaky(OSError, 1)) == (1, service)
    for method in (service.outside, Service.outside, service.inside):
        assert method(Flaky(OSError, 1)) == (1, Service)
    for method in (service.static_outside, service.static_inside):
        assert method(Flaky(OSError, 1)) == 1


class AsyncCallable(Flaky):
    async def __call__(self):
        return super().__call__()


@pytest.mark.parametrize("options", [{}, {"deadline": 600}], ids=["plain", "deadline"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: functools.partial(Flaky(OSError, 1).awaited),
        lambda: AsyncCallable(OSError, 1),
        lambda: mock.AsyncMock(side_effect=[OSError, 1]),
        lambda: (lambda flaky: lambda: flaky.awaited())(Flaky(OSError, 1)),
    ],
    ids=["partial", "object", "mock", "lambda"],
)
def test_whatever_gives_a_coroutine_is_really_retried(make, options):
    policy = Policy(**options)
    assert asyncio.run(policy(make())()) == 1
    assert asyncio.run(policy.call(make())) == 1
    assert policy.stats().calls == policy.stats().retries == 2


def test_lambda_that_raises_before_it_gives_a_coroutine_keeps_its_count():
    before, inside = Flaky(OSError, None), Flaky(OSError)
    with pytest.raises(OSError):
        asyncio.run(Policy().call(lambda: before() or inside.awaited()))
    assert (before.calls, inside.calls) == (4, 3)


def test_future_is_a_result_like_any_other():
    async def main():
        future = asyncio.get_running_loop().create_future()
        assert Policy().call(lambda: future) is future

    asyncio.run(main())


def test_partial_and_callable_object_are_retried():
    assert retry(functools.partial(Flaky(OSError, 1), 2))() == 1
    assert retry(Flaky(OSError, 1))() == 1


def test_stop_iteration_ends_a_decorated_iterator_at_once(virtual_time):
    class Empty:
        def __iter__(self):
            return self

        @retry
        def __next__(self):
            raise StopIteration

    assert list(Empty()) == virtual_time.sleeps == []


def test_signature_and_metadata_survive():
    def load(key: str, *, fresh: bool = False) -> int:
        """Loads."""

    wrapped = retry(load)
    assert inspect.signature(wrapped) == inspect.signature(load)
    assert (wrapped.__name__, wrapped.__doc__, wrapped.__wrapped__) == ("load", "Loads.", load)


@pytest.fixture
@retry
def retried_fixture(tmp_path):
    yield tmp_path


def test_pytest_fixture_gets_its_arguments(retried_fixture, tmp_path):
    assert retried_fixture == tmp_path


def test_concurrent_and_reentrant_calls_keep_their_own_count():
    policy = Policy(on=OSError)

    def attempts_of(failures):
        flaky = Flaky(*[OSError] * failures, KeyError)

        def reenter():
            policy.call(Flaky(OSError, None))
            flaky()

        with pytest.raises(KeyError) as raised:
            policy.call(reenter)
        return retry_info(raised.value).attempts

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(attempts_of, [0, 1, 2, 3] * 25)) == [1, 2, 3, 4] * 25


def test_two_instances_run_one_method_under_different_policies():
    class Service:
        def __init__(self, attempts):
            self.policy, self.flaky = Policy(attempts=attempts), Flaky(OSError)

        def load(self):
            return self.policy.call(self.flaky)

    for attempts in (2, 5):
        service = Service(attempts)
        with pytest.raises(OSError):
            service.load()
        assert service.flaky.calls == attempts


@pytest.mark.parametrize(
    "on",
    [
        LookupError,
        (OSError, KeyError),
        [OSError, KeyError],
        OSError | KeyError,
        lambda error: isinstance(error, KeyError),
    ],
    ids=["class", "tuple", "list", "union", "predicate"],
)
def test_on_selects_errors(on):
    flaky = Flaky(KeyError, ExceptionGroup("all", [KeyError(), KeyError()]), ValueError)
    with pytest.raises(ValueError):
        Policy(on=on).call(flaky)
    assert flaky.calls == 3


@pytest.mark.parametrize("options", [{}, {"on": ConnectionError}], ids=["default", "on"])
@pytest.mark.parametrize(("second", "calls"), [(ConnectionResetError, 4), (NameError, 1)])
def test_task_group_is_retried_when_all_its_leaves_match(options, second, calls):
    first = Flaky(ConnectionError)

    @retry(**options)
    async def both():
        async with asyncio.TaskGroup() as group:
            group.create_task(first.awaited())
            group.create_task(Flaky(second).awaited())

    with pytest.raises(ExceptionGroup):
        asyncio.run(both())
    assert first.calls == calls


def test_arguments_are_freed_without_the_cycle_collector(caplog):
    class Payload:
        pass

    payload = Payload()
    alive = weakref.ref(payload)
    gc.disable()
    try:
        retry(Flaky(OSError, None))(payload)
        try:
            retry(Flaky(OSError))(payload)
        except OSError:
            del payload
        assert alive() is None
    finally:
        gc.enable()
