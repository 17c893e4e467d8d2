"""grpcio's two clients, against a real server."""

import asyncio

import grpc
import pytest

from relance import Policy, transient

METHOD = "/test.Service/Method"
DIRECT = [("grpc.enable_http_proxy", 0)]


def fail(request, context):
    """The request names the status, and may add a pushback."""
    status, *pushback = request.decode().split()
    context.set_trailing_metadata([("grpc-retry-pushback-ms", value) for value in pushback])
    context.abort(grpc.StatusCode[status], "as asked")


@pytest.fixture
def address(grpc_server):
    return grpc_server(fail)


def blocking(address, request):
    with grpc.insecure_channel(address, DIRECT) as channel:
        channel.unary_unary(METHOD)(request.encode())


def awaited(address, request):
    async def main():
        async with grpc.aio.insecure_channel(address, DIRECT) as channel:
            await channel.unary_unary(METHOD)(request.encode())

    asyncio.run(main())


pytestmark = pytest.mark.parametrize("call", [blocking, awaited])


def test_status_decides(address, reason, call):
    for status in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "ABORTED", "RESOURCE_EXHAUSTED"):
        assert reason(call, address, status) == "attempts"
    for status in ("INVALID_ARGUMENT", "NOT_FOUND", "UNAUTHENTICATED", "UNIMPLEMENTED"):
        assert reason(call, address, status, on=None) == "permanent"


def test_message_that_is_too_large_is_permanent(address, reason, call):
    assert reason(call, address, "x" * 101, on=None) == "permanent"


def test_pushback_is_a_hint_and_a_negative_one_stops_the_call(address, virtual_time, reason, call):
    with pytest.raises(grpc.RpcError):
        Policy(attempts=2, on=transient, jitter="none").call(call, address, "UNAVAILABLE 1500")
    assert virtual_time.sleeps == [2]
    assert reason(call, address, "UNAVAILABLE -1") == "permanent"
