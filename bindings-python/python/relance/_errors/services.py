"""Reads the errors of botocore, grpcio and Werkzeug."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native import Facts, _FrameRow, _Variables

_AWS_CONDITIONS = ("IfMatch", "IfNoneMatch", "ConditionExpression", "Expected")


def aws(error: Any, facts: Facts) -> None:
    facts.operation("Aws", error.operation_name)
    metadata = error.response.get("ResponseMetadata", {})
    facts.code("Aws", error.response.get("Error", {}).get("Code"))
    facts.response(metadata.get("HTTPStatusCode", 400), metadata.get("HTTPHeaders"))


def _aws_call(_: BaseException, facts: Facts, variables: _Variables) -> None:
    name = variables["operation_name"]
    facts.operation("Aws", name)
    if any(condition in variables["api_params"] for condition in _AWS_CONDITIONS):
        facts.operation("AwsConditional", name)


def grpc(error: Any, facts: Facts) -> None:
    status, _ = error.code().value
    facts.code("Grpc", error.details())
    facts.code("Grpc", status)
    for name, value in error.trailing_metadata() or ():
        if name == "grpc-retry-pushback-ms":
            facts.pushback(value)


def werkzeug(error: Any, facts: Facts) -> None:
    facts.response(error.code, None)


FRAMES: list[_FrameRow] = [("botocore", "_make_api_call", _aws_call)]
