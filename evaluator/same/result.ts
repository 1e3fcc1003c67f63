// What one run of a command did, kept on disk, since it may be far too large for memory.

import { closeSync, lstatSync, mkdirSync, openSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeAccessible } from "../../platform/files.ts";

export const MOST_BYTES = 4 * 2 ** 30;

export interface RunResult {
  /** Holds the file `stdout`, and the folder `PFC_OUT`. */
  dir: string;
  seed: number;
  code: number;
  ms: number;
  /** How it ended, with the end of its stderr, if it did not exit 0. */
  failure?: string;
  /** It did not end by itself, or it could not be started. */
  cutOff: boolean;
}

/** Writes a running command's stdout to a result's folder. */
export class Recorder {
  private readonly file: number;
  private bytes = 0;
  private error: unknown;

  constructor(readonly dir: string) {
    mkdirSync(dir, { recursive: true });
    this.file = openSync(join(dir, "stdout"), "w");
  }

  get isFull(): boolean {
    return this.bytes > MOST_BYTES;
  }

  write(chunk: Buffer): void {
    this.bytes += chunk.length;
    try {
      if (!this.isFull && !this.error) writeFileSync(this.file, chunk);
    } catch (error) {
      this.error = error;
    }
  }

  /** Throws if the disk failed meanwhile, since a cut-off record would look like a difference. */
  close(): void {
    closeSync(this.file);
    if (this.error) throw this.error;
  }

  /** Moves the command's `PFC_OUT` into the result. */
  async takeOutputs(out: string): Promise<void> {
    if (!lstatSync(out, { throwIfNoEntry: false })?.isDirectory() || readdirSync(out).length === 0) return;
    await makeAccessible(out);
    renameSync(out, outputsOf(this));
  }
}

export function outputsOf({ dir }: { dir: string }): string {
  return join(dir, "PFC_OUT");
}
