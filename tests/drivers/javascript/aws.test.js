// The real SDK, with made-up credentials, against the fault server.

import assert from "node:assert/strict";
import { test } from "node:test";
import { DynamoDB } from "@aws-sdk/client-dynamodb";
import { S3 } from "@aws-sdk/client-s3";
import { SQS } from "@aws-sdk/client-sqs";
import { opensBreaker, reasonFor, rejection, startFaultServer, verdictOn } from "./helpers.js";

process.env.AWS_EC2_METADATA_DISABLED = "true";
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

const server = await startFaultServer();
const at = (endpoint) => ({
  endpoint,
  region: "us-east-1",
  credentials: { accessKeyId: "test", secretAccessKey: "test" },
  defaultsMode: "standard",
  forcePathStyle: true,
  maxAttempts: 1,
});

const sendMessage = (url) =>
  new SQS(at(url)).sendMessage({ QueueUrl: `${url}/1/q`, MessageBody: "hi" });
const getItem = (url) => new DynamoDB(at(url)).getItem({ TableName: "items", Key: {} });
const putObject = (url, more) =>
  new S3(at(url)).putObject({ Bucket: "files", Key: "a", Body: "hi", ...more });

const json = (status, type) => ({
  status,
  body: JSON.stringify({ __type: `com.amazonaws#${type}` }),
});
const xml = (status, code) => ({ status, body: `<Error><Code>${code}</Code></Error>` });

async function outcome(call, step, options) {
  const { url, arrivals } = await server.script([step]);
  return [await reasonFor(() => call(url), options), await arrivals()];
}

test("SendMessage that may have been applied arrives once, unless it is idempotent", async () => {
  for (const step of [json(500, "InternalError"), { status: 502, body: "<html>" }, "reset"]) {
    assert.deepEqual(await outcome(sendMessage, step), ["not_idempotent", 1]);
    assert.deepEqual(await outcome(sendMessage, step, { idempotent: true }), ["attempts", 4]);
  }
});

test("GetItem and PutObject are repeated after a 500", async () => {
  assert.deepEqual(await outcome(getItem, json(500, "InternalServerError")), ["attempts", 4]);
  assert.deepEqual(await outcome(putObject, xml(500, "InternalError")), ["attempts", 4]);
});

test("a write that is, or may be, conditional is not repeated", async () => {
  const putItem = (url) => new DynamoDB(at(url)).putItem({ TableName: "items", Item: {} });
  assert.deepEqual(await outcome(putItem, json(500, "InternalServerError")), ["not_idempotent", 1]);
  const create = (url) => putObject(url, { IfNoneMatch: "*" });
  assert.deepEqual(await outcome(create, xml(500, "InternalError")), ["not_idempotent", 1]);
});

test("throttling is transient whatever the operation, and opens no breaker", async () => {
  for (const [call, step] of [
    [getItem, json(400, "ProvisionedThroughputExceededException")],
    [sendMessage, json(400, "RequestThrottled")],
    [putObject, xml(503, "SlowDown")],
  ]) {
    const error = await rejection(call((await server.script([step])).url));
    assert.deepEqual([await verdictOn(error), await opensBreaker(error)], ["transient", false]);
  }
});

test("another 400 is permanent", async () => {
  assert.deepEqual(await outcome(getItem, json(400, "ValidationException")), ["permanent", 1]);
});

test("a refused SendMessage never left, and is repeated", async () => {
  assert.equal(await verdictOn(await rejection(sendMessage(server.dead))), "transient");
});
