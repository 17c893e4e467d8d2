// The same module, translated to JavaScript by wasm2js.
export { instantiate } from "../generated/fallback.js";
