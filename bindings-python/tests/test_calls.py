"""The whole calls of tests/calls.json, through each way to run one."""

import asyncio
import json
import logging

import pytest

import relance
from helpers import ROOT

TABLE = json.loads((ROOT / "tests/calls.json").read_text())
ERRORS = {"reset": ConnectionResetError, "unknown": ValueError, "permanent": NameError}
PREDICATES = {"always": True, "never": False}


class Play:
    def __init__(self, row, form, runs):
        self.row, self.form, self.runs = row, form, runs
        self.seen = {"events": [], "backoffAsked": [], "predicateAsked": 0}
        options = {"on_retry": self.note, "on_give_up": self.note, "classify": self.classify}
        if "on" in row:
            options["on"] = self.predicate if row["on"] in PREDICATES else relance.transient
        if "until" in row:
            options["until"] = lambda result: result == "ok"
        if "backoffMs" in row:
            options["backoff"] = self.backoff
        if breaker := row.get("breaker"):
            options["breaker"] = relance.Breaker(
                consecutive_failures=breaker["consecutiveFailures"],
                open_for=breaker["openForMs"] / 1000 if "openForMs" in breaker else None,
            )
        if "bulkhead" in row:
            options["bulkhead"] = relance.Bulkhead(row["bulkhead"])
        self.policy = relance.Policy.from_dict(TABLE["base"] | row.get("policy", {}), **options)

    def note(self, event):
        last = event.reason or round(event.delay * 1000)
        self.seen["events"].append(f"{event.kind} {event.attempt} {last}")

    def classify(self, error):
        return getattr(error, "hint", None)

    def predicate(self, _):
        self.seen["predicateAsked"] += 1
        return PREDICATES[self.row["on"]]

    def backoff(self, attempt):
        self.seen["backoffAsked"].append(attempt)
        return self.row["backoffMs"][attempt - 1] / 1000

    async def attempt(self, steps):
        step = steps.pop(0) if len(steps) > 1 else steps[0]
        if "inner" in step:
            ended = [await Play(row, self.form, self.runs).call() for row in step["inner"]]
            first = next(it for it in ended if isinstance(it, Exception))
            if step["then"] == "wraps":
                raise RuntimeError from first
            raise first if step["then"] == "passes" else ConnectionResetError
        self.runs.append(step)
        if "hintMs" in step:
            error = ConnectionResetError()
            error.hint = step["hintMs"] / 1000
            raise error
        if step in ERRORS:
            raise ERRORS[step]
        return step

    async def call(self):
        steps = list(self.row["steps"])
        try:
            return await self.form(self.policy, lambda: self.attempt(steps))
        except Exception as error:
            return error


def at_once(coroutine):
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value


async def blocking(policy, attempt):
    return policy.call(lambda: at_once(attempt()))


async def awaited(policy, attempt):
    @policy
    async def function():
        return await attempt()

    return await function()


async def handed_over(policy, attempt):
    return await policy.call(attempt)


async def block(policy, attempt):
    for each in policy:
        with each:
            await attempt()


async def async_block(policy, attempt):
    async for each in policy:
        with each:
            await attempt()


async def generator(policy, attempt):
    def items():
        yield at_once(attempt())

    return list(policy.call(items))


CASES = [
    pytest.param(row, form, id=f"{row['name']}: {form.__name__}")
    for row in TABLE["calls"]
    for form in (blocking, awaited, handed_over, block, async_block, generator)
    if "until" not in row or form in (blocking, awaited)
    if form is not handed_over or "breaker" not in row  # A refusal comes before any coroutine.
]


@pytest.mark.parametrize(("row", "form"), CASES)
def test_call_goes_as_the_table_says(virtual_time, caplog, row, form):
    play = Play(row, form, [])
    for _ in range(row.get("calls", 1)):
        asyncio.run(play.call())
    stats = play.policy.stats()
    give_ups = {reason: count for reason, count in stats.give_ups.items() if count}
    found = play.seen | {
        "runs": len(play.runs),
        "stats": {"calls": stats.calls, "retries": stats.retries, "giveUps": give_ups},
        "warnings": sum(record.levelno == logging.WARNING for record in caplog.records),
    }
    assert {name: found[name] for name in row["expect"]} == row["expect"]
