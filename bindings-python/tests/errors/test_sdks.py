"""Plain `retry` around the SDKs of models and of AWS, failing over real sockets."""

import pytest
from judged import reason

from relance import Policy

pytestmark = [pytest.mark.checkout, pytest.mark.usefixtures("virtual_time")]


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_model_sdks_are_recognised(server, virtual_time, name):
    def call(url, method="get"):
        sdk = __import__(name).Client(api_key="none", base_url=url, max_retries=0)
        getattr(sdk, method)("/", cast_to=object)

    limited = server.script({"status": 429, "headers": {"retry-after-ms": "1500"}}, 200)
    Policy(jitter="none").call(call, limited.url, "post")
    assert virtual_time.sleeps == [2]
    assert reason(call, server.script(401).url, on=None) == "permanent"
    assert reason(call, server.script(529).url) == "attempts"
    assert reason(call, server.script("reset").url, "post") == "not_idempotent"
    assert reason(call, server.dead, "post") == "attempts"
    spent = server.script({"status": 429, "body": '{"error": {"type": "insufficient_quota"}}'})
    assert reason(call, spent.url, on=None) == "permanent"


@pytest.fixture
def aws(monkeypatch):
    """Makes a function that calls one operation at the endpoint that it is given."""
    import botocore.config
    import botocore.session

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    session = botocore.session.Session()
    config = botocore.config.Config(retries={"total_max_attempts": 1})

    def operation(service, name, **parameters):
        def call(url):
            keys = {"aws_access_key_id": "none", "aws_secret_access_key": "none"}
            client = session.create_client(
                service, "local", endpoint_url=url, config=config, **keys
            )
            getattr(client, name)(**parameters)

        return call

    return operation


def coded(code):
    return {"status": 400, "body": f'{{"__type": "{code}"}}'}


@pytest.mark.parametrize("step", [500, "reset"])
def test_aws_repeats_reads_and_whole_writes_and_sends_a_message_once(server, aws, step):
    item, put = {"TableName": "table", "Key": {"id": {"S": "1"}}}, {"Bucket": "b", "Key": "k"}
    message = {"QueueUrl": "queue", "MessageBody": "hello"}
    for call, requests in [
        (aws("dynamodb", "get_item", **item), 2),
        (aws("s3", "put_object", **put), 2),
        (aws("s3", "put_object", **put, IfNoneMatch="*"), 1),
        (aws("dynamodb", "update_item", **item), 1),
        (aws("sqs", "send_message", **message), 1),
    ]:
        script = server.script(step)
        assert reason(call, script.url) == ("attempts" if requests == 2 else "not_idempotent")
        assert len(script.requests()) == requests


def test_aws_repeats_a_message_that_was_throttled_or_never_left(server, aws):
    send = aws("sqs", "send_message", QueueUrl="queue", MessageBody="hello")
    assert reason(send, server.script(coded("ThrottlingException")).url) == "attempts"
    assert reason(send, server.dead) == "attempts"
    assert reason(send, server.script(coded("ValidationException")).url, on=None) == "permanent"
