import assert from "node:assert/strict";
import { after, test } from "node:test";
import { PrismaPg } from "@prisma/adapter-pg";
import { Prisma, PrismaClient } from "@prisma/client";
import { retry } from "../relance.js";
import { startServer } from "../servers.js";
import { opensBreaker, PATIENT, reasonFor, rejection, verdictOn } from "./helpers.js";

const server = await startServer("postgres");
const connect = (connectionString, options) =>
  new PrismaClient({ adapter: new PrismaPg({ connectionString, ...options }) });
const prisma = connect(server.url);
const open = (client, id) => client.account.create({ data: { id, balance: 0 } });

await prisma.$executeRaw`CREATE TABLE "Account" (id int PRIMARY KEY, balance int)`;
// The balances -1 and -2 fail only at the commit.
await prisma.$executeRaw`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  RAISE USING ERRCODE = (ARRAY['40001', '55P03'])[-NEW.balance]; END $$`;
await prisma.$executeRaw`CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON "Account" INITIALLY DEFERRED
  FOR EACH ROW WHEN (NEW.balance < 0) EXECUTE FUNCTION fail()`;

after(async () => {
  await prisma.$disconnect();
  await server.close();
});

test("contending serializable transactions all commit", async () => {
  const where = { id: (await open(prisma, 1)).id };
  const increment = async ({ account }) => {
    const { balance } = await account.findUniqueOrThrow({ where });
    await account.update({ where, data: { balance: balance + 1 } });
  };
  const options = { isolationLevel: "Serializable", timeout: 60_000 };
  const commit = () => retry(() => prisma.$transaction(increment, options), PATIENT);
  await Promise.all(Array.from({ length: 30 }, commit));
  assert.equal((await prisma.account.findUnique({ where })).balance, 30);
});

test("a rollback is transient in a model's query, in a raw one and at the commit", async () => {
  for (const balance of [-1, -2]) {
    const create = (client) => client.account.create({ data: { id: 2, balance } });
    const raw = () => prisma.$executeRaw`INSERT INTO "Account" VALUES (2, ${balance})`;
    for (const call of [create, raw, () => prisma.$transaction(create)]) {
      const error = await rejection(call(prisma));
      assert.deepEqual([await verdictOn(error), await opensBreaker(error)], ["transient", false]);
    }
  }
});

test("a duplicate key, a missing row, bad SQL and bad arguments are permanent", async () => {
  await open(prisma, 3);
  const calls = [
    open(prisma, 3),
    prisma.account.findUniqueOrThrow({ where: { id: 404 } }),
    prisma.$queryRaw`SELEKT 1`,
    open(prisma, "three"),
  ];
  for (const call of calls) assert.equal(await verdictOn(await rejection(call)), "permanent");
});

test("a transaction that found no free connection is transient", async (t) => {
  const single = connect(server.url, { max: 1 });
  t.after(() => single.$disconnect());
  const second = () => rejection(single.$transaction(async () => {}, { maxWait: 20 }));
  assert.equal(await verdictOn(await single.$transaction(second)), "transient");
});

test("a commit whose answer is lost is not repeated", async (t) => {
  const lossy = connect(server.lossy_url);
  t.after(() => lossy.$disconnect());
  let id = 100;
  const reason = await reasonFor(() => lossy.$transaction((client) => open(client, id++)));
  const rows = await prisma.account.count({ where: { id: { gte: 100 } } });
  assert.deepEqual([reason, rows], ["not_idempotent", 1]);
});

test("without a driver adapter, Prisma's own codes decide", async () => {
  const { client: clientVersion } = Prisma.prismaVersion;
  const known = (code, meta) =>
    new Prisma.PrismaClientKnownRequestError("", { code, meta, clientVersion });
  const rows = [
    [known("P2034"), "transient"],
    [known("P2010", { code: "40P01" }), "transient"],
    [known("P2010", { code: "1213" }), "transient"],
    [known("P2010", { code: "42601" }), "permanent"],
    [known("P1017"), "not_idempotent"],
    [new Prisma.PrismaClientInitializationError("", clientVersion, "P1001"), "transient"],
  ];
  for (const [error, verdict] of rows) assert.equal(await verdictOn(error), verdict, error.code);
});

test("a restart is ridden out, also by a raw query", async () => {
  await server.tell("stop");
  for (const call of [prisma.account.count(), prisma.$queryRaw`SELECT 1`]) {
    const error = await rejection(call);
    assert.deepEqual([await verdictOn(error), await opensBreaker(error)], ["transient", true]);
  }
  await Promise.all([retry(() => open(prisma, 4), PATIENT), server.tell("start")]);
  assert.equal(await prisma.account.count({ where: { id: 4 } }), 1);
});
