import pytest

from helpers import Asyncio, FaultServer, Trio


@pytest.fixture(scope="session")
def server():
    server = FaultServer()
    with server.process:
        yield server


@pytest.fixture(params=[Asyncio, Trio], ids=["asyncio", "trio"])
def loop(request):
    return request.param
