import assert from "node:assert/strict";
import { test } from "node:test";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { retryInfo } from "../relance.js";
import { opensBreaker, rejection, verdictOn } from "./helpers.js";
import { getPrice } from "./recipes/grpc.js";

const { status } = grpc;
const serialize = (value) => Buffer.from(JSON.stringify(value));
const SERVICE = {
  getPrice: {
    path: "/shop.Prices/GetPrice",
    requestSerialize: serialize,
    responseSerialize: serialize,
    requestDeserialize: JSON.parse,
    responseDeserialize: JSON.parse,
  },
};

/** Each step, a status with perhaps a pushback, answers one call. After the last, all succeed. */
async function start(t, steps, options) {
  const server = new grpc.Server();
  const arrivals = [];
  server.addService(SERVICE, {
    getPrice(_, reply) {
      const [code, pushback] = steps[arrivals.push(performance.now()) - 1] ?? [];
      const metadata = new grpc.Metadata();
      if (pushback) metadata.set("grpc-retry-pushback-ms", pushback);
      if (code !== "hang") reply(code && { code, metadata }, 17);
    },
  });
  const bind = promisify(server.bindAsync.bind(server));
  const port = await bind("127.0.0.1:0", grpc.ServerCredentials.createInsecure());
  const Client = grpc.makeGenericClientConstructor(SERVICE, "Prices");
  const client = new Client(`ipv4:127.0.0.1:${port}`, grpc.credentials.createInsecure(), {
    "grpc.enable_http_proxy": 0,
    ...options,
  });
  t.after(() => {
    client.close();
    server.forceShutdown();
  });
  const fail = (...options) => rejection(promisify(client.getPrice.bind(client))({}, ...options));
  return { server, client, arrivals, fail };
}

for (const [name, verdict, opens] of [
  ["UNAVAILABLE", "transient", true],
  ["ABORTED", "transient", false],
  ["RESOURCE_EXHAUSTED", "transient", false],
  ["INVALID_ARGUMENT", "permanent", false],
  ["NOT_FOUND", "permanent", false],
  ["INTERNAL", "unknown", true],
]) {
  test(`${name} is ${verdict}`, async (t) => {
    const error = await (await start(t, [[status[name]]])).fail();
    assert.deepEqual([await verdictOn(error), await opensBreaker(error)], [verdict, opens]);
  });
}

test("a deadline that passed and a server that is gone are transient", async (t) => {
  const { fail } = await start(t, [["hang"]]);
  assert.equal(await verdictOn(await fail({ deadline: Date.now() + 50 })), "transient");
  const gone = await start(t, []);
  await promisify(gone.server.tryShutdown.bind(gone.server))();
  assert.equal(await verdictOn(await gone.fail()), "transient");
});

test("a message that is too large is permanent", async (t) => {
  for (const way of ["send", "receive"]) {
    const { fail } = await start(t, [], { [`grpc.max_${way}_message_length`]: 1 });
    assert.equal(await verdictOn(await fail()), "permanent", way);
  }
});

test("a pushback is waited for", async (t) => {
  const { client, arrivals } = await start(t, [[status.UNAVAILABLE, "800"]]);
  assert.equal(await getPrice(client, {}), 17);
  assert.ok(arrivals[1] - arrivals[0] >= 790);
});

test("a negative pushback stops the call", async (t) => {
  const { client, arrivals } = await start(t, [[status.UNAVAILABLE, "-1"]]);
  const error = await rejection(getPrice(client, {}));
  assert.deepEqual([retryInfo(error).reason, arrivals.length], ["permanent", 1]);
});

test("the recipe repeats a call that hangs", async (t) => {
  const { client } = await start(t, [["hang"]]);
  assert.equal(await getPrice(client, {}), 17);
});
