import asyncio
import json
import os
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import trio

ROOT = Path(__file__).resolve().parents[2]


class Flaky:
    """Plays its outcomes in order, raising those that are errors. The last one repeats."""

    def __init__(self, *outcomes):
        self.outcomes = outcomes
        self.calls = 0

    def __call__(self, *args, **kwargs):
        outcome = self.outcomes[min(self.calls, len(self.outcomes) - 1)]
        self.calls += 1
        if isinstance(outcome, type | BaseException):
            raise outcome
        return outcome

    async def awaited(self):
        return self()


class Asyncio:
    sleep = staticmethod(asyncio.sleep)

    @staticmethod
    def run(function):
        return asyncio.run(function())

    @staticmethod
    async def gather(*functions):
        """The results, with an error in the place of each that failed."""
        return await asyncio.gather(*(it() for it in functions), return_exceptions=True)

    @staticmethod
    async def cancel_after(seconds, function):
        """Whether `function` ended by the cancellation."""
        task = asyncio.ensure_future(function())
        await asyncio.sleep(seconds)
        task.cancel()
        try:
            await task
        except asyncio.CancelledError:
            return True
        return False


class Trio:
    sleep = staticmethod(trio.sleep)
    run = staticmethod(trio.run)

    @staticmethod
    async def gather(*functions):
        results = [None] * len(functions)

        async def keep(index):
            try:
                results[index] = await functions[index]()
            except Exception as error:
                results[index] = error

        async with trio.open_nursery() as nursery:
            for index in range(len(functions)):
                nursery.start_soon(keep, index)
        return results

    @staticmethod
    async def cancel_after(seconds, function):
        with trio.move_on_after(seconds) as scope:
            await function()
        return scope.cancelled_caught


def python(source, **options):
    """The output of `source`, run by a fresh interpreter."""
    done = subprocess.run(
        [sys.executable, "-c", source], capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def eventually(condition):
    give_up_at = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < give_up_at
        time.sleep(0.01)


class Script:
    def __init__(self, server, script):
        self._server = server
        made = server.control("POST", "/scripts", script)
        self.id, self.url = made["id"], made["url"]

    def record(self):
        return self._server.control("GET", f"/scripts/{self.id}")

    def requests(self):
        return self.record()["requests"]


class FaultServer:
    def __init__(self):
        assert "FAULT_SERVER" in os.environ, "run the tests with `cargo xtask run python-test`"
        self.process = subprocess.Popen(
            [os.environ["FAULT_SERVER"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        vars(self).update(json.loads(self.process.stdout.readline()))
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def control(self, method, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        with self._opener.open(urllib.request.Request(self.url + path, data, method=method)) as got:
            return json.load(got)

    def script(self, *steps, **fields):
        """A new origin. A step may be given as its status or its fault alone."""
        short = {int: "status", str: "fault"}
        steps = [{short[type(step)]: step} if type(step) in short else step for step in steps]
        return Script(self, {"steps": steps, **fields} if steps else fields)
