// What the errors of HTTP libraries and SDKs show of their request and their response.

import { core } from "../engine/core.js";
import {
  Operation,
  offerRequest,
  reportCode,
  reportOperation,
  reportStatus,
  Vendor,
} from "./facts.js";
import { safely, type Thrown } from "./inspect.js";

function reportRequest(method: unknown, headers: unknown, redirected: boolean): void {
  offerRequest(method, headers);
  core.shown(redirected);
}

function readGot({ options, request }: Thrown): void {
  // A redirect can rewrite the method, and only this private list keeps what was asked for.
  const asked = options._init?.findLast((layer: Thrown) => layer.method) ?? options;
  reportRequest(asked.method, options.headers, request.redirectUrls.length > 0);
}

/** In axios `config` is the request as it was made. ky and others have a `Request`. */
function readRequest(error: Thrown, request: Thrown): void {
  // axios on Node's http module counts its hops, in a private field.
  const hops = (error.request?._redirectable ?? error.request)?._redirectCount;
  const follows = request.maxRedirects !== 0 && request.redirect !== "manual";
  const redirected =
    safely(() => error.response.redirected) ?? (hops === undefined ? follows : hops > 0);
  reportRequest(request.method, request.headers, redirected);
}

function readAws(error: Thrown): void {
  reportCode(Vendor.Aws, error.name);
  // Only Node's own response leads back to the request. Any other may have been a POST.
  const request = error.$response?.body?.req;
  const headers = request?.getHeaders();
  reportRequest(request?.method ?? "POST", headers, false);
  // Most services take every operation as a POST, and name it here: `AmazonSQS.SendMessage`.
  const target = headers?.["x-amz-target"];
  if (!target) return;
  // DynamoDB's conditions are in the body, which is gone.
  const operation = target.startsWith("DynamoDB") ? Operation.AwsConditional : Operation.Aws;
  reportOperation(operation, target.split(".").pop());
}

function statusOf(holder: Thrown): number | undefined {
  if (Number.isInteger(holder?.status)) return holder.status;
  return Number.isInteger(holder?.statusCode) ? holder.statusCode : undefined;
}

export function readHttp(error: Thrown): void {
  const request = error.config ?? error.request;
  if (error.$metadata?.attempts || error.$metadata?.httpStatusCode) readAws(error);
  else if (request?.redirectUrls) readGot(error);
  else if (request?.method) readRequest(error, request);

  const response = error.response ?? error.$response;
  const status = statusOf(response) ?? statusOf(error);
  // got keeps the redirect that led to a hop which gave no response.
  if (!status || (response?.redirectUrls && error.name !== "HTTPError")) return;
  reportCode(Vendor.Api, error.code);
  reportStatus(status, response?.headers ?? error.headers);
}

/** The body of an error's response, where axios, got, ky or an SDK has read it. */
export function bodyOf(error: Thrown): unknown {
  const body = error.response?.data ?? error.data ?? error.error ?? error.response?.body;
  return typeof body === "string" ? body : JSON.stringify(body);
}
