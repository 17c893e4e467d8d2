// The module as text that compresses well. `build/pack.js` is the other side.

/** What a byte is likely to be. Only size depends on the guess, so data may pass for code. */
export enum Role {
  Opcode,
  Local,
  Constant,
  Offset,
  Alignment,
  Other,
}

/** The bytes of each role below this go together, and the rest go with the opcodes. */
export const LANES = 4;

/** The role of the byte that follows `byte`. */
export function roleAfter(role: Role, byte: number): Role {
  if (role === Role.Alignment) return Role.Offset;
  if (role !== Role.Opcode) return byte & 0x80 ? role : Role.Opcode;
  if (byte >= 0x20 && byte <= 0x22) return Role.Local;
  if (byte >= 0x28 && byte <= 0x3e) return Role.Alignment;
  if (byte === 0x41) return Role.Constant;
  return [0x0c, 0x0d, 0x10, 0x42].includes(byte) ? Role.Other : Role.Opcode;
}

/** Digits are the characters from `(` on, which no page's encoding changes. */
export const ZERO = 40;
/** A rank is the sum of its digits, of which all but the last are this one. */
export const CARRY = 86;

/** `ranked` lists the bytes from the commonest, and each of `lanes` spells ranks in that list. */
export function unpack(ranked: number[], lanes: string[]): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(lanes.reduce((sum, lane) => sum + lane.length, 0));
  const places = lanes.map(() => 0);
  let length = 0;
  for (let role = Role.Opcode, rank = 0, left = bytes.length; left > 0; left--) {
    const lane = role < LANES ? role : Role.Opcode;
    const digit = (lanes[lane] as string).charCodeAt((places[lane] as number)++) - ZERO;
    rank += digit;
    if (digit === CARRY) continue;
    const byte = ranked[rank] as number;
    bytes[length++] = byte;
    role = roleAfter(role, byte);
    rank = 0;
  }
  return bytes.subarray(0, length);
}
