"""Errors that are hard to read, and `classify`."""

import datetime
import os

import httpx
import pytest
import trio
from judged import failure, reason

from helpers import Flaky, python
from relance import Policy, retry, retry_info, transient

pytestmark = pytest.mark.usefixtures("virtual_time")
READ = "response status status_code headers request history reason errno sqlstate code args"


def broken(self, *args):
    raise RuntimeError("this cannot be read")


def odd_errors():
    for package, name in [("app", "Error"), ("psycopg", "Error"), ("grpc", "RpcError")]:
        for attribute in (property(broken), None, "text", -1, 2**70, object(), [], True):
            if package == "app" or attribute != "text":
                odd = dict.fromkeys(READ.split(), attribute)
                yield type(name, (Exception,), {**odd, "__module__": package, "__str__": broken})()
    yield type("Error", (Exception,), {"__module__": None})()
    yield type("Error", (Exception,), {"__getattr__": lambda self, name: {}[name]})()


def test_error_that_cannot_be_read_is_unknown_and_comes_back_unchanged():
    for error in odd_errors():
        flaky = Flaky(error)
        assert failure(flaky, on=None) is error
        assert (flaky.calls, transient(error)) == (2, False)


def test_status_counts_although_its_headers_cannot_be_read():
    for headers in (property(broken), 7, {1: object(), "retry-after": "\ud800"}, [("a",)]):
        assert transient(type("Error", (Exception,), {"status": 503, "headers": headers})())


def test_status_that_was_set_on_a_builtin_error_counts():
    error = ConnectionResetError()
    error.status = 404
    assert not transient(error)


def test_ctrl_c_while_an_error_is_read_gets_through():
    class Slow(Exception):
        @property
        def response(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        retry(Flaky(Slow))()


def test_chain_that_loops_is_unknown():
    one, other = ValueError(), KeyError()
    one.__cause__, other.__cause__ = other, one
    leaves = [ValueError(), ValueError()]
    group = ExceptionGroup("", leaves)
    for leaf in leaves:
        leaf.__cause__ = group
    for error in (one, group):
        assert failure(Flaky(error), on=None) is error
        assert (retry_info(error).attempts, transient(error)) == (2, False)


def test_group_is_judged_by_its_leaves_also_as_a_cause():
    for leaves, expected in [([TimeoutError()], True), ([TimeoutError(), NameError()], False)]:
        wrapper = RuntimeError()
        wrapper.__cause__ = ExceptionGroup("", [ExceptionGroup("", leaves)])
        assert transient(wrapper) == transient(wrapper.__cause__) == expected


def test_trios_timeout_is_transient():
    assert transient(trio.TooSlowError())


def test_no_verdict_is_remembered_by_class():
    class Resetting(httpx.BaseTransport):
        def handle_request(self, request):
            sent.append(request.method)
            raise ConnectionResetError

    sent, client = [], httpx.Client(transport=Resetting())
    send = Policy(attempts=2)(client.request)
    for method in ("GET", "POST"):
        with pytest.raises(ConnectionResetError):
            send(method, "http://localhost/")
    assert sent == ["GET", "GET", "POST"]


def test_request_that_a_server_is_handling_is_not_the_one_that_failed():
    error = ValueError()
    error.request = httpx.Request("POST", "http://localhost/")
    assert reason(Flaky(error), on=None) == "attempts"


def test_judging_imports_nothing():
    source = """
import sys, relance
before = set(sys.modules)
error = OSError(101, "unreachable")
error.status = 503
assert relance.transient(ExceptionGroup("", [error, ConnectionResetError()]))
print(set(sys.modules) - before)
"""
    assert python(source) == "set()"


def test_classify_may_give_a_timedelta(virtual_time):
    wait = datetime.timedelta(seconds=2)
    Policy(classify=lambda _: wait, on=transient, jitter="none").call(Flaky(KeyError, None))
    assert virtual_time.sleeps == [2.5]


@pytest.mark.parametrize("answer", [True, False, "retry", -1, float("nan"), ()], ids=repr)
def test_classify_that_answers_nonsense_is_named_and_keeps_the_original(answer):
    original = KeyError()
    with pytest.raises(TypeError, match=r'classify must return "transient".*, got') as caught:
        retry(Flaky(original), classify=lambda _: answer)()
    assert caught.value.__cause__ is original


def test_classify_that_raises_keeps_the_original():
    original = KeyError()
    with pytest.raises(RuntimeError, match="cannot be read") as caught:
        retry(Flaky(original), classify=broken)()
    assert original in (caught.value.__cause__, caught.value.__context__)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_while_another_thread_reads_its_first_error_leaves_a_working_child():
    source = """
import os, signal, sys, threading, time, warnings, relance
warnings.simplefilter("ignore")
sys.setswitchinterval(1e-5)
error = ConnectionResetError()
error.status, error.headers = 429, 7

def trial():
    reader, children = threading.Timer(0.002, relance.transient, [error]), []
    reader.start()
    while reader.is_alive() and len(children) < 30:
        if (child := os.fork()) == 0:
            signal.alarm(10)
            os._exit(not relance.transient(error))
        children.append(child)
    return any([os.waitpid(child, 0)[1] for child in children])

for _ in range(20):
    if (child := os.fork()) == 0:
        os._exit(trial())
    assert os.waitpid(child, 0)[1] == 0
print("done")
"""
    assert python(source) == "done"
