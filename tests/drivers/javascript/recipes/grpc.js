import { retry, transient } from "../../relance.js";

export function getPrice(client, request) {
  const attempt = ({ signal }) =>
    new Promise((resolve, reject) => {
      const call = client.getPrice(request, (error, price) =>
        error ? reject(error) : resolve(price),
      );
      signal.addEventListener("abort", () => call.cancel());
    });
  return retry(attempt, { retryOn: transient, attemptTimeoutMs: 2000, deadlineMs: 10_000 });
}
