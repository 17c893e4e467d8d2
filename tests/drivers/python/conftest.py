import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from relance import Policy, retry_info, transient


class Server:
    """A real server of the test's own. `xtask/src/services.rs` lists the commands."""

    def __init__(self, process):
        self._process = process
        vars(self).update(json.loads(process.stdout.readline()))

    def tell(self, command):
        print(command, file=self._process.stdin, flush=True)
        assert self._process.stdout.readline() == "ok\n"


def serve(kind):
    assert "XTASK" in os.environ, "run the tests with `cargo xtask run python-drivers`"
    command, pipe = [os.environ["XTASK"], "serve", kind], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        yield Server(process)


@pytest.fixture(scope="session")
def postgres():
    yield from serve("postgres")


@pytest.fixture(scope="session")
def valkey_server():
    yield from serve("valkey")


@pytest.fixture
def grpc_server():
    """Serves a function as `/test.Service/Method`, and gives the address."""
    server = grpc.server(ThreadPoolExecutor(2), options=[("grpc.max_receive_message_length", 100)])

    def start(function):
        methods = {"Method": grpc.unary_unary_rpc_method_handler(function)}
        service = grpc.method_handlers_generic_handler("test.Service", methods)
        server.add_generic_rpc_handlers([service])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        return f"127.0.0.1:{port}"

    yield start
    server.stop(None).wait()


@pytest.fixture
def reason():
    """Why a call with two attempts gives up, under `transient` unless told otherwise."""

    def reason(function, *args, on=transient, **options):
        try:
            Policy(attempts=2, delay=0.001, on=on, **options).call(function, *args)
        except Exception as error:
            return retry_info(error).reason
        pytest.fail("the call succeeded")

    return reason
