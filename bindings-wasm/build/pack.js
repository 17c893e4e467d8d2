// Writes the module as text. Sorted by role, and with one character for each common byte, it gzips
// a sixth smaller than hex and a quarter smaller than base64.

import { readFileSync } from "node:fs";
import { transformSync } from "esbuild";

const source = readFileSync(new URL("../js/engine/unpack.ts", import.meta.url), "utf8");
const { code } = transformSync(source, { loader: "ts" });
const { BASE, laneOf, Role, roleAfter, unpack, ZERO } = await import(
  `data:text/javascript,${encodeURIComponent(code)}`
);

const HEADER_BYTES = 8;
const CODE_SECTION = 10;

/** Each section is its number, its size in LEB128, and its content. */
function findCode(bytes) {
  let at = HEADER_BYTES;
  for (;;) {
    const section = bytes[at++];
    let size = 0;
    for (let shift = 0, isLast = false; !isLast; shift += 7) {
      size |= (bytes[at] & 0x7f) << shift;
      isLast = !(bytes[at++] & 0x80);
    }
    if (section === CODE_SECTION) return [at, at + size];
    at += size;
  }
}

function spell(byte) {
  const high = Math.floor(byte / BASE);
  const digits = high > 0 ? [BASE + high - 1, byte % BASE] : [byte];
  return String.fromCharCode(...digits.map((digit) => ZERO + digit));
}

export function pack(bytes) {
  const [codeStart, codeEnd] = findCode(bytes);
  const lanes = new Array(Role.Data + 1).fill("");
  let role = Role.Opcode;
  bytes.forEach((byte, at) => {
    const isCode = at >= codeStart && at < codeEnd;
    lanes[isCode ? laneOf(role) : Role.Data] += spell(byte);
    if (isCode) role = roleAfter(role, byte);
  });
  const packed = { length: bytes.length, codeStart, codeEnd, lanes };
  if (!bytes.equals(unpack(packed))) throw new Error("the packed module does not unpack");
  return packed;
}
