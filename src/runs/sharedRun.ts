import { hash, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { nonEmpty, parseJson, valueAt } from "../core/json";
import { whileLocked } from "../io/lock";
import { isForeseen } from "../io/problem";
import { replaceFile } from "../io/replaceFile";
import { appendRun } from "./appendRun";
import { keepOutOfGit } from "./gitIgnore";
import { RUN_FILE } from "./run";
import { PRIVATE } from "./summaryFile";

/** After this long with no call, or this long in all, the next call begins a new run. */
const [IDLE_MS, LONGEST_MS] = [10 * 60_000, 24 * 60 * 60_000];

interface Marker {
  salt: string;
  began: number;
  /** The name of the run's folder. */
  run?: string;
}

/**
 * One run for the processes of a client that starts one for each call. Each records a run of its own
 * and adds it to the first as it ends, so one that is killed loses nothing. A hidden file beside the
 * runs names the first.
 */
export class SharedRun {
  private constructor(
    private readonly runsFolder: string,
    private readonly markerPath: string,
    readonly salt: string,
  ) {}

  /** Processes with the same `key` share it. Undefined if the disk fails, which the run itself reports. */
  static of(out: string, key: unknown): SharedRun | undefined {
    const runsFolder = resolve(out);
    const folder = join(runsFolder, ".shared");
    const path = join(folder, hash("sha256", JSON.stringify(key)).slice(0, 16));
    const open = (): SharedRun => {
      let marker = readMarker(path);
      const isOver = (kept: Marker): boolean =>
        Date.now() - statSync(path).mtimeMs > IDLE_MS || Date.now() - kept.began > LONGEST_MS;
      if (!marker || isOver(marker))
        marker = { salt: randomBytes(12).toString("hex"), began: Date.now() };
      replaceFile(path, JSON.stringify(marker), PRIVATE);
      return new SharedRun(runsFolder, path, marker.salt);
    };
    return unlessDiskFails(() => {
      const made = mkdirSync(folder, { recursive: true });
      if (made) keepOutOfGit(folder, made !== folder);
      return whileLocked(path, open);
    });
  }

  /** `own` is a finished run. */
  add(own: string): void {
    const add = (): void => {
      const marker = readMarker(this.markerPath);
      if (marker?.salt !== this.salt) return;
      const first = marker.run && join(this.runsFolder, basename(marker.run));
      if (first && existsSync(join(first, RUN_FILE)) && appendRun(first, own)) {
        rmSync(own, { recursive: true });
      } else {
        marker.run = basename(own);
      }
      replaceFile(this.markerPath, JSON.stringify(marker), PRIVATE);
    };
    unlessDiskFails(() => whileLocked(this.markerPath, add));
  }
}

function unlessDiskFails<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (isForeseen(error)) return undefined;
    throw error;
  }
}

function readMarker(path: string): Marker | undefined {
  const marker = existsSync(path) ? parseJson(readFileSync(path, "utf8")) : undefined;
  return nonEmpty(valueAt(marker, ["salt"])) ? (marker as Marker) : undefined;
}
