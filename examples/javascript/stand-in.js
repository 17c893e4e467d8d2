// Starts the repository's fault server, which stands in for a real API in these examples.

import { startFaultServer } from "../../bindings-wasm/tests/fault-server.js";

/** The URL of an API that plays `script`, as tests/README.md describes it. */
export async function api(script) {
  return `${(await startFaultServer()).url}/s/example/${script}`;
}
