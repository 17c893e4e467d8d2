"""The functions that the manual's recipes define, against real servers."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import grpc
import psycopg

PAGE = Path(__file__).resolve().parents[3] / "docs/recipes.md"


def recipe(name):
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    defined = {}
    exec(next(block for block in blocks if f"def {name}(" in block), defined)
    return defined[name]


def test_contending_transfers_each_happen_once(postgres):
    transfer = recipe("transfer")
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute("create table accounts as select generate_series(1, 2) id, 0 balance")
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: transfer(postgres.url, 1, 2, 5), range(20)))
        balances = connection.execute("select balance from accounts order by id").fetchall()
    assert balances == [(-100,), (100,)]


def test_grpc_call_rides_out_an_unavailable_server(grpc_server):
    limits = []

    def get_user(request, context):
        limits.append(context.time_remaining())
        if len(limits) == 1:
            context.abort(grpc.StatusCode.UNAVAILABLE, "starting")
        return request.upper()

    with grpc.insecure_channel(grpc_server(get_user), [("grpc.enable_http_proxy", 0)]) as channel:
        stub = SimpleNamespace(GetUser=channel.unary_unary("/test.Service/Method"))
        assert recipe("get_user")(stub, b"ada") == b"ADA"
    assert len(limits) > 1 and max(limits) < 3
