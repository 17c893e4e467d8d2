// jsdom has no `fetch`, so this uses its XMLHttpRequest.
const { expect, test } = require("@jest/globals");
const { Policy, retry } = require("relance");

const { flaky, schedule } = JSON.parse(process.env.PLAN);

function load() {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.onloadend = () => (request.status === 200 ? resolve() : reject(new Error("failed")));
    request.open("GET", flaky);
    request.send();
  });
}

test("a failing request is retried", async () => {
  await retry(load, { delayMs: 5 });
  expect(new Policy({ attempts: 6 }).schedule(7)).toEqual(schedule);
}, 60_000);
