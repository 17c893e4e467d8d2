import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { createFetch, retry, transient } from "relance";
import { startFaultServer } from "./fault-server.js";
import { clockFor, flaky, rejection, reset } from "./helpers.js";
import { verdictOn } from "./verdict.js";

const server = await startFaultServer();
const errorWith = (fields) => Object.assign(new Error("failed"), fields);

function throws() {
  throw new RangeError("do not look");
}

/** Every property that judging reads off a plain error. */
function propertiesRead() {
  const names = new Set();
  const get = (target, name) => names.add(name) && target[name];
  transient(new Proxy(errorWith({ syscall: "read", status: 429 }), { get }));
  transient(new Proxy(new Error("failed"), { get }));
  assert.ok(names.has("response") && names.has("code"));
  return names;
}

describe("an odd error", () => {
  test("is unknown, and comes back unchanged, whichever property throws", async () => {
    for (const name of propertiesRead()) {
      const error = Object.defineProperty(new Error("failed"), name, { get: throws });
      assert.equal(await verdictOn(error), "unknown", name);
    }
  });

  test("is unknown whatever nonsense a property holds", async () => {
    const loop = {};
    loop.self = loop;
    for (const name of propertiesRead()) {
      for (const value of [null, -1, 2 ** 40, NaN, 7n, "", "é".repeat(9999), Symbol(), [], loop]) {
        if (name === "retryAfterMs" && value === 2 ** 40) continue;
        const verdict = await verdictOn(errorWith({ [name]: value }));
        assert.equal(verdict, "unknown", `${name}: ${typeof value}`);
      }
    }
  });

  test("is retried and thrown as it is, even if it is no object or cannot be read at all", async () => {
    const { proxy: revoked, revoke } = Proxy.revocable({}, {});
    revoke();
    const hostile = new Proxy({}, { get: throws, has: throws, getPrototypeOf: throws });
    for (const value of [
      undefined,
      null,
      0,
      "text",
      Symbol(),
      Object.create(null),
      hostile,
      revoked,
    ]) {
      const operation = flaky(Infinity, () => value);
      const [thrown] = await retry(operation, { delayMs: 1 }).catch((it) => [it]);
      assert.ok(thrown === value && operation.calls === 4 && !transient(value));
    }
  });

  test("is unknown if its causes loop, or never end", async () => {
    const looping = new Error("outer");
    looping.cause = new Error("inner", { cause: looping });
    const endless = () => Object.defineProperty(new Error("next"), "cause", { get: endless });
    for (const error of [looping, endless()]) assert.equal(await verdictOn(error), "unknown");
  });

  test("still counts as a POST, and by its cause, when another property throws", async () => {
    const error = errorWith({ config: { method: "post" }, cause: reset() });
    Object.defineProperty(error, "response", { get: throws });
    assert.equal(await verdictOn(error), "not_idempotent");
  });
});

test("a field that only shares its name with a driver's says nothing", async () => {
  for (const fields of [
    { code: "E1234", severity: "high" },
    { code: 3, details: "none", metadata: new Map() },
    { errcode: 45009 },
    { errno: 1062 },
    { message: "LOADING the page failed" },
    { message: "terminated" },
    { status: 65536 + 404 },
  ]) {
    assert.equal(await verdictOn(errorWith(fields)), "unknown", JSON.stringify(fields));
  }
});

test("a POST that timed out at every address of its host never left", async () => {
  const attempt = errorWith({ code: "ETIMEDOUT", syscall: "connect" });
  const cause = Object.assign(new AggregateError([attempt, attempt]), { code: "ETIMEDOUT" });
  const config = { method: "post", maxRedirects: 0 };
  assert.equal(await verdictOn(errorWith({ code: "ETIMEDOUT", config, cause })), "transient");
});

test("the errors by which Next.js redirects and answers 404 pass through", async () => {
  for (const digest of ["NEXT_REDIRECT;replace;/login;307;", "NEXT_HTTP_ERROR_FALLBACK;404"]) {
    assert.equal(await verdictOn(errorWith({ digest })), "passed through");
  }
});

describe("classify", () => {
  test("gets each error once, and its number is the least wait", async (t) => {
    const [clock, seen] = [clockFor(t), []];
    const classify = (error) => seen.push(error) * 5000;
    assert.equal(await retry(flaky(2), { classify }), "done");
    assert.deepEqual([seen.length, seen[0].code], [2, "ECONNRESET"]);
    assert.ok(clock.sleeps[0] >= 5000 && clock.sleeps[1] >= 10_000);
  });

  test("may ask transient about another error", async () => {
    const operation = flaky(Infinity, () => errorWith({ status: 404 }));
    await rejection(retry(operation, { classify: () => void transient(reset()) }));
    assert.equal(operation.calls, 1);
  });

  test("that answers nonsense gives a TypeError that keeps the original", async () => {
    for (const answer of [true, false, "Transient", -1, NaN, {}, async () => throws()]) {
      const [original, classify] = [reset(), typeof answer === "function" ? answer : () => answer];
      const operation = flaky(Infinity, () => original);
      const error = await rejection(retry(operation, { classify }));
      assert.match(`${error}`, /^TypeError: classify must return "transient", "permanent"/);
      assert.deepEqual([error.cause, operation.calls], [original, 1]);
    }
  });

  test("that throws gives an error that keeps both", async () => {
    const original = reset();
    const error = await rejection(retry(() => Promise.reject(original), { classify: throws }));
    assert.match(error.message, /^classify threw/);
    assert.deepEqual([error.cause, error.thrown.message], [original, "do not look"]);
  });

  test("that is at fault is not retried by an outer policy either", async () => {
    for (const classify of [throws, () => true]) {
      const operation = flaky();
      await rejection(retry(() => retry(operation, { classify }), { delayMs: 1 }));
      assert.equal(operation.calls, 1);
    }
  });

  test("also judges what our fetch meets", async () => {
    const { url, arrivals } = await server.script(["reset"]);
    await rejection(createFetch({ classify: () => "permanent" })(url));
    assert.equal(await arrivals(), 1);
  });
});
