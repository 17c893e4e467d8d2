"""The verdicts that the crate and the wasm give too, on real errors."""

import errno
import json
import ssl
from types import SimpleNamespace

import pytest
from judged import failure

from helpers import ROOT, Flaky
from relance import Breaker, retry_info, transient

VECTORS = json.loads((ROOT / "tests/verdicts.json").read_text(encoding="utf-8"))["verdicts"]


class Own(Exception):
    def __init__(self, **attributes):
        vars(self).update(attributes)


def plain(link):
    match link["error"]:
        case "own":
            return Own(code=link.get("code"))
        case "bug":
            return TypeError()
        case "certificate":
            return ssl.SSLCertVerificationError()
        case name:
            return OSError(getattr(errno, name), name)


def answered(link):
    error = Own(status=link["status"], headers=link.get("headers"), code=link.get("code"))
    if "method" in link:
        error.request = SimpleNamespace(method=link["method"], headers=link.get("requestHeaders"))
        error.history = [SimpleNamespace(request=error.request)] if "redirected" in link else []
    return error


def postgres(link):
    import psycopg

    return psycopg.errors.lookup(link["sqlstate"])()


def mysql(link):
    import pymysql

    packet = b"\xff" + link["mysql"].to_bytes(2, "little") + b"#HY000message"
    with pytest.raises(pymysql.Error) as caught:
        pymysql.err.raise_mysql_exception(packet)
    return caught.value


def redis(link):
    from redis._parsers import BaseParser

    return BaseParser.parse_error(link["redis"])


def grpc(link):
    import grpc

    status = next(status for status in grpc.StatusCode if status.value[0] == link["grpc"])
    trailers = [("grpc-retry-pushback-ms", link["pushback"])] if "pushback" in link else []
    return grpc.aio.AioRpcError(status, None, grpc.aio.Metadata(*trailers), link.get("details"))


def aws(link):
    from botocore.exceptions import ClientError

    metadata = {"HTTPStatusCode": link["status"]}
    response = {"Error": {"Code": link["aws"]}, "ResponseMetadata": metadata}
    return ClientError(response, link["operation"])


DRIVERS = {"sqlstate": postgres, "mysql": mysql, "redis": redis, "grpc": grpc, "aws": aws}
BUILDERS = {**DRIVERS, "error": plain, "status": answered}


def built(chain):
    link, *causes = chain
    error = next(build(link) for field, build in BUILDERS.items() if field in link)
    error.__cause__ = built(causes) if causes else None
    return error


def case(row):
    needs_driver = any(field in link for link in row["chain"] for field in DRIVERS)
    return pytest.param(row, id=row["name"], marks=[pytest.mark.checkout] if needs_driver else [])


@pytest.mark.parametrize("row", list(map(case, VECTORS)))
def test_chain_gets_the_listed_verdict(virtual_time, row):
    def stopped_by(**options):
        if "classify" in row:
            answer = row["classify"]
            options["classify"] = lambda _: answer / 1000 if isinstance(answer, int) else answer
        options.update(idempotent=row.get("idempotent", False), jitter="none", delay=1)
        return retry_info(failure(Flaky(built(row["chain"])), **options)).reason

    kind, obstacle, hint, blameless = map(
        row["expect"].get, ("kind", "obstacle", "hintMs", "blameless")
    )
    expected = "permanent" if kind == "permanent" else obstacle or "attempts"
    assert stopped_by(on=None) == expected
    assert virtual_time.sleeps == ([1 + (hint or 0) / 1000] if expected == "attempts" else [])
    assert stopped_by(on=transient) == ("permanent" if kind == "unknown" else expected)

    breaker = Breaker(consecutive_failures=1)
    stopped_by(on=None, breaker=breaker)
    assert breaker.state == ("closed" if blameless or kind == "permanent" else "open")
