// The drivers' errors here have only the shape of the real ones, which tests/drivers raises.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import * as wasm from "relance";
import * as fallback from "relance/no-wasm";

const { verdicts } = JSON.parse(
  readFileSync(new URL("../../tests/verdicts.json", import.meta.url)),
);

function fieldsOf(link) {
  const { error, code, status, headers, method, requestHeaders, redirected = false } = link;
  if (link.sqlstate) return { code: link.sqlstate, severity: "ERROR", routine: "exec" };
  if (link.mysql) return { errno: link.mysql, sqlMessage: "refused" };
  if (link.redis) return { name: "ReplyError", message: link.redis };
  if (link.grpc) {
    const metadata = { getMap() {}, get: () => [link.pushback] };
    return { code: link.grpc, details: link.details, metadata };
  }
  if (link.aws) {
    const getHeaders = () => ({ "x-amz-target": `Service.${link.operation}` });
    const body = { req: { method: "POST", getHeaders } };
    return { name: link.aws, $metadata: { attempts: 1 }, $response: { statusCode: status, body } };
  }
  if (method) {
    return {
      request: { method, headers: requestHeaders },
      response: { status, headers, redirected },
    };
  }
  if (error === "certificate") return { code: "CERT_HAS_EXPIRED" };
  return { code: error?.startsWith("E") ? error : code, status, headers };
}

function build([link, ...causes]) {
  const Class = link.error === "bug" ? TypeError : Error;
  return Object.assign(new Class("failed", { cause: causes[0] && build(causes) }), fieldsOf(link));
}

/** The verdict, as far as a user can observe it. */
async function observe({ Breaker, retry, retryInfo, transient }, row) {
  const common = {
    idempotent: row.idempotent,
    classify: "classify" in row ? () => row.classify : undefined,
  };
  async function giveUp(options) {
    const fail = () => Promise.reject(build(row.chain));
    return retry(fail, { attempts: 1, ...common, ...options }).catch(retryInfo);
  }
  const breaker = new Breaker({ consecutiveFailures: 1 });
  const { reason, retryAfterMs } = await giveUp({ breaker });
  if (reason === "permanent") return { kind: reason };
  const verdict = {
    kind: (await giveUp({ retryOn: transient })).reason === "permanent" ? "unknown" : "transient",
    obstacle: reason === "attempts" ? undefined : reason,
    hintMs: retryAfterMs,
    blameless: breaker.state === "closed" || undefined,
  };
  return JSON.parse(JSON.stringify(verdict));
}

for (const [engine, relance] of Object.entries({ wasm, fallback })) {
  describe(engine, () => {
    for (const row of verdicts) {
      test(row.name, async () => assert.deepEqual(await observe(relance, row), row.expect));
    }
  });
}
