import { retry } from "relance";
import { expect, test, vi } from "vitest";

test("fake timers that are installed after the import drive the waits", async () => {
  vi.useFakeTimers();
  const operation = vi.fn().mockRejectedValueOnce(new Error("busy")).mockResolvedValue("done");
  const call = retry(operation, { delayMs: 600_000, jitter: "none" });
  await vi.advanceTimersByTimeAsync(599_999);
  expect(operation).toHaveBeenCalledTimes(1);
  await vi.advanceTimersByTimeAsync(1);
  expect(await call).toBe("done");
});
