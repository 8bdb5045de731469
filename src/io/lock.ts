import { mkdirSync, rmSync, statSync } from "node:fs";
import { codeOf } from "./problem";

/** A lock is held for milliseconds, so one this old is that of a process that was killed. */
const STALE_MS = 5000;

/** Keeps other processes out while it works. It blocks, so it can run as a process exits. */
export function whileLocked<Result>(path: string, work: () => Result): Result {
  const lock = `${path}.lock`;
  const release = (): void => rmSync(lock, { recursive: true, force: true });
  for (;;) {
    try {
      mkdirSync(lock);
      break;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
    const since = statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Math.abs(Date.now() - since) > STALE_MS) release();
    else pause(10);
  }
  try {
    return work();
  } finally {
    release();
  }
}

export function pause(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}
