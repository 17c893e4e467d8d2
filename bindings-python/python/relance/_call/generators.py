"""Generators are retried up to their first item. A later failure is only reported."""

from collections.abc import AsyncGenerator, Generator
from typing import Any

from . import awaiting, blocking, nesting
from .call import Call
from .plan import Plan


class _GeneratorCall(Call):
    __slots__ = ("generator",)
    #: Once it has given its first item, or has ended with none.
    generator: Any

    def first(self, args: Any, kwargs: Any) -> tuple[bool, Any]:
        generator = self.function(*args, **kwargs)
        try:
            found = True, next(generator)
        except StopIteration as end:
            found = False, end.value
        self.generator = generator
        return found

    async def first_async(self, args: Any, kwargs: Any) -> tuple[bool, Any]:
        generator = self.function(*args, **kwargs)
        try:
            found = True, await anext(generator)
        except StopAsyncIteration:
            found = False, None
        self.generator = generator
        return found

    def examine_late(self) -> Any:
        return self.examine(is_late=True)

    def outcome(self) -> Any:
        # The fallback's items would repeat those that the caller has had.
        return self.raise_error() if hasattr(self, "generator") else super().outcome()


def plain(plan: Plan, function: Any) -> Any:
    plan.require_blocking()

    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        call = _GeneratorCall(plan, function, nesting.LIMIT.get(), False)
        if plan.costs:
            call.price(args, kwargs)
        found = blocking.drive(call, "start", call.first, (args, kwargs), {})
        if not hasattr(call, "generator"):
            return (yield from found)  # The fallback's items.
        generator, (has_item, item), value = call.generator, found, None
        found = call.result = None
        try:
            # `yield from` can only resume with None, so anything else is passed on by hand.
            while has_item:
                try:
                    resume, value = generator.send, (yield item)
                except GeneratorExit:
                    generator.close()
                    raise
                except BaseException as thrown:
                    resume, value = generator.throw, thrown
                if value is None:
                    del item
                    return (yield from generator)
                item = resume(value)
            return item
        except StopIteration as end:
            return end.value
        except Exception as error:
            if error is value:
                raise
            call.error = error
        return blocking.drive(call, "examine_late", None, None, None)

    return wrapper


def awaited(plan: Plan, function: Any) -> Any:
    plan.require_async()
    plan.refuse("hedge", "a generator, which cannot change tasks", "hedge what it awaits instead")

    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        call = _GeneratorCall(plan, function, nesting.LIMIT.get(), True)
        if plan.costs:
            call.price(args, kwargs)
        found = await awaiting.drive(call, "start", call.first_async, (args, kwargs), {})
        if not hasattr(call, "generator"):
            if hasattr(found, "__aiter__"):
                async for item in found:
                    yield item
            else:
                for item in found:
                    yield item
            return
        generator, (has_item, item), value = call.generator, found, None
        found = call.result = None
        try:
            while has_item:
                try:
                    resume, value = generator.asend, (yield item)
                except GeneratorExit:
                    await generator.aclose()
                    raise
                except BaseException as thrown:
                    resume, value = generator.athrow, thrown
                item = await resume(value)
            return
        except StopAsyncIteration:
            return
        except Exception as error:
            if error is value:
                raise
            call.error = error
        await awaiting.drive(call, "examine_late", None, None, None)

    return wrapper
