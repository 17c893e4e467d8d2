// The file that a download writes, which takes the place of `path` only when it is right.

import { createHash, type Hash } from "node:crypto";
import {
  chmod,
  type FileHandle,
  mkdtemp,
  open,
  realpath,
  rename,
  rm,
  stat,
} from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Sink } from "./types.js";

export type OnProgress = (received: number, total: number | undefined) => unknown;

export class File implements Sink {
  private handle: FileHandle | undefined;
  private hash: Hash | undefined;
  private length = 0;
  isChecked = false;

  constructor(
    private readonly sha256: string | undefined,
    private readonly onProgress: OnProgress | undefined,
  ) {}

  /** Moves what `fill` writes to `path`. If that fails, nothing is left of it. */
  async replace(path: string | URL, fill: () => Promise<void>): Promise<void> {
    // A link is written through, and a rename must not replace a folder or a device.
    const given = typeof path === "string" ? path : fileURLToPath(path);
    const replaced = await stat(given).catch(() => undefined);
    if (replaced ? !replaced.isFile() : !given) {
      throw new TypeError(`path must name a regular file, got ${JSON.stringify(given)}`);
    }
    const target = replaced ? await realpath(given) : given;
    // In a folder of its own it is private, and yet gets the mode of any new file.
    const folder = await mkdtemp(join(dirname(target), ".relance-"));
    const part = join(folder, "part");
    try {
      this.handle = await open(part, "wx");
      await fill().finally(() => this.handle?.close());
      if (replaced) await chmod(part, replaced.mode);
      await rename(part, target);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  async restart(): Promise<void> {
    this.hash = this.sha256 ? createHash("sha256") : undefined;
    this.length = 0;
    await this.handle?.truncate(0);
  }

  async write(chunk: Uint8Array, received: number, total: number | undefined): Promise<void> {
    this.hash?.update(chunk);
    // A disk that is nearly full takes only a part.
    for (let rest = chunk; rest.length > 0; ) {
      const { bytesWritten } = await (this.handle as FileHandle).write(
        rest,
        0,
        rest.length,
        this.length,
      );
      this.length += bytesWritten;
      rest = rest.subarray(bytesWritten);
    }
    await this.onProgress?.(received, total);
  }

  async check(): Promise<boolean> {
    await this.handle?.sync();
    this.isChecked = true;
    return this.hash?.digest("hex") === this.sha256;
  }
}
