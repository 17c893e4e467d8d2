import { hex } from "../generated/bytes.js";

export function decode(): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(hex.length / 2);
  return bytes.map((_, at) => Number.parseInt(hex.slice(2 * at, 2 * at + 2), 16));
}
