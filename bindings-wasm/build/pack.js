// Writes the module as text. Sorted by role, and with one character for each common byte, it gzips
// a seventh smaller than hex and a quarter smaller than base64.

import { readFileSync } from "node:fs";
import { transformSync } from "esbuild";

const source = readFileSync(new URL("../js/engine/unpack.ts", import.meta.url), "utf8");
const { code } = transformSync(source, { loader: "ts" });
const { CARRY, LANES, Role, roleAfter, unpack, ZERO } = await import(
  `data:text/javascript,${encodeURIComponent(code)}`
);

/** The arguments for which `unpack` gives `bytes`. */
export function pack(bytes) {
  const counts = new Array(256).fill(0);
  for (const byte of bytes) counts[byte]++;
  const ranked = [...counts.keys()].sort((first, second) => counts[second] - counts[first]);
  const digit = (value) => String.fromCharCode(ZERO + value);
  const lanes = new Array(LANES).fill("");
  let role = Role.Opcode;
  for (const byte of bytes) {
    const rank = ranked.indexOf(byte);
    lanes[role < LANES ? role : Role.Opcode] +=
      digit(CARRY).repeat(rank / CARRY) + digit(rank % CARRY);
    role = roleAfter(role, byte);
  }
  if (!bytes.equals(unpack(ranked, lanes))) throw new Error("the packed module does not unpack");
  return { ranked, lanes };
}
