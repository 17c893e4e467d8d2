import os
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from clients import CLIENTS, Run
from relance.testing import virtual_time


@pytest.fixture(autouse=True)
def far_from_utc():
    reread = getattr(time, "tzset", lambda: None)
    with mock.patch.dict(os.environ, TZ="XYZ-9"):
        reread()
        yield
    reread()


@pytest.mark.parametrize("client", CLIENTS)
def test_server_receives_what_the_table_expects(server, client):
    column = client.partition("-")[0].removesuffix("2")
    names = server.control("GET", f"/scenarios/{column}")
    assert len(names) > 80
    with virtual_time():
        pass  # Refills the budget of the dead origin, which all clients share.

    def play(name):
        made = server.control("POST", "/scenarios", name)
        run = Run(made["call"])
        if "-" in client and run.body == "file":
            return []  # httpx's async client takes a file only as a multipart part.

        def call():
            path = f"/verdicts/{made['id']}"
            return CLIENTS[client](run, lambda: server.control("POST", path, run.outcome))

        if not run.environment:
            return call()
        with mock.patch.dict(os.environ, run.environment):
            return call()

    alone = [name for name in names if "environment" in name]
    together = [name for name in names if name not in alone]
    with ThreadPoolExecutor(6) as pool:
        problems = dict(zip(together, pool.map(play, together), strict=True))
    problems |= {name: play(name) for name in alone}
    failed = [f"{name}: {found}" for name, found in problems.items() if found]
    assert not failed, "\n".join(failed)
