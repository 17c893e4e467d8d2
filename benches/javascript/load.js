// Prints the milliseconds that it takes to import a file and make a first call through it.

import "./empty.js?warm";

const now = () => Number(process.hrtime.bigint()) / 1e6;
const started = now();
const { retry } = await import(process.argv[2]);
await retry(async () => 1);
const took = now() - started;
console.log(took);
