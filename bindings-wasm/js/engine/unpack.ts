// The module as text that compresses well. `build/pack.js` is the other side.

/** What a byte is likely to be. A wrong guess only costs size. */
export enum Role {
  Opcode,
  Local,
  Constant,
  Offset,
  /** Outside the code section. */
  Data,
  Alignment,
  Other,
  /** The first of eight bytes, each with a role of its own. */
  Float,
}

/** Bytes of one role go together in a lane, but for the last roles, which stay with their opcodes. */
export function laneOf(role: Role): Role {
  return role > Role.Data ? Role.Opcode : role;
}

/** The role of the byte that follows `byte` in the code section. */
export function roleAfter(role: Role, byte: number): Role {
  if (role >= Role.Float) return role < Role.Float + 7 ? role + 1 : Role.Opcode;
  if (role === Role.Alignment) return Role.Offset;
  if (role !== Role.Opcode) return byte & 0x80 ? role : Role.Opcode;
  if (byte >= 0x20 && byte <= 0x22) return Role.Local;
  if (byte >= 0x28 && byte <= 0x3e) return Role.Alignment;
  if (byte === 0x41) return Role.Constant;
  if (byte === 0x44) return Role.Float;
  return byte === 0x0c || byte === 0x0d || byte === 0x10 || byte === 0x42
    ? Role.Other
    : Role.Opcode;
}

/**
 * A byte is two digits in this base, written as the ASCII characters from `ZERO` on, so that no
 * page's encoding matters. The high digit has characters of its own after those, and no zero.
 */
export const BASE = 86;
export const ZERO = 39;

export interface Packed {
  length: number;
  codeStart: number;
  codeEnd: number;
  lanes: string[];
}

export function unpack({ length, codeStart, codeEnd, lanes }: Packed): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(length);
  const places = lanes.map(() => 0);
  const next = (lane: Role): number =>
    (lanes[lane] as string).charCodeAt((places[lane] as number)++) - ZERO;
  for (let at = 0, role = Role.Opcode; at < length; at++) {
    const lane = at < codeStart || at >= codeEnd ? Role.Data : laneOf(role);
    const digit = next(lane);
    const byte = digit < BASE ? digit : (digit - BASE + 1) * BASE + next(lane);
    bytes[at] = byte;
    if (lane !== Role.Data) role = roleAfter(role, byte);
  }
  return bytes;
}
