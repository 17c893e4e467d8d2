import { retry, transient } from "../../relance.js";

const options = { retryOn: transient, attempts: 50, delayMs: 10, maxDelayMs: 1000 };

export function transaction(pool, work) {
  const finish = (client, how) => client.query(how).finally(() => client.release());
  async function prepare() {
    const client = await pool.connect();
    try {
      await client.query("BEGIN ISOLATION LEVEL SERIALIZABLE");
      return { client, result: await work(client) };
    } catch (error) {
      // A rollback that fails must not hide the error.
      await finish(client, "ROLLBACK").catch(() => {});
      throw error;
    }
  }
  return retry(async () => {
    // Until the commit is sent nothing is applied, however the connection fails.
    const { client, result } = await retry(prepare, { ...options, idempotent: true });
    await finish(client, "COMMIT");
    return result;
  }, options);
}
