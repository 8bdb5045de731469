import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { inBatches } from "../io/batches";
import { isForeseen } from "../io/problem";
import { EVENTS_FILE } from "./eventLog";
import { looksLikeRun } from "./looksLikeRun";
import { RUN_FILE, Run } from "./run";

export const RUNS_FOLDER = join(".local", "runs");

/**
 * The runs at `path`: a run folder, a folder of them, a project with `.local/runs`, or a log of
 * detail lines. No events file is read. `known` holds runs by path, which are reused as they are.
 * Throws if `path` cannot be read.
 */
export async function findRuns(
  path: string,
  known: ReadonlyMap<string, Run> = new Map(),
): Promise<Run[]> {
  const open = async (at: string, is: "folder" | "log"): Promise<Run[]> => {
    const run = known.get(at) ?? new Run(at, is);
    if (!run.exists) await run.refresh();
    return run.exists ? [run] : [];
  };
  if (!(await stat(path)).isDirectory()) {
    return [RUN_FILE, EVENTS_FILE].includes(basename(path))
      ? open(dirname(path), "folder")
      : open(path, "log");
  }
  const [itself] = await open(path, "folder");
  const nested = join(path, basename(path) === ".local" ? "runs" : RUNS_FOLDER);
  const folder = (await stat(nested).catch(() => undefined))?.isDirectory() ? nested : path;
  if (itself && (folder === path || (await looksLikeRun(itself)))) return [itself];

  const entries = await readdir(folder, { withFileTypes: true });
  const folders = entries.filter((entry) => !entry.isFile()).map(({ name }) => join(folder, name));
  return withoutAliases((await inBatches(folders, (at) => open(at, "folder"))).flat());
}

/** The runs in a folder that need not be there yet. */
export function runsIn(runsFolder: string): Promise<Run[]> {
  return findRuns(resolve(runsFolder)).catch((error: unknown) => {
    if (isForeseen(error)) return [];
    throw error;
  });
}

/** A link to a run, such as `latest`, is not another run. The path that has the run's own name stays. */
export function withoutAliases(runs: readonly Run[]): Run[] {
  const byPlace = new Map<string, Run>();
  const hasOwnName = ({ path, realPath }: Run): boolean => basename(path) === basename(realPath);
  for (const run of runs) {
    const other = byPlace.get(run.realPath);
    const better = !other || run.path === run.realPath || (hasOwnName(run) && !hasOwnName(other));
    if (better) byPlace.set(run.realPath, run);
  }
  return [...byPlace.values()];
}

export function newestFirst(a: Run, b: Run): number {
  return b.time - a.time || (a.path < b.path ? 1 : -1);
}

/** Reads what is new in the events of `runs`, reporting the share done, from 0 to 1. */
export async function readAllEvents(
  runs: readonly Run[],
  onProgress?: (share: number) => void,
  signal?: AbortSignal,
): Promise<void> {
  const behind = runs.filter((run) => run.isBehind);
  const total = behind.reduce((sum, run) => sum + run.bytes, 0);
  let done = 0;
  const onBytes = (count: number): void => {
    done += count;
    onProgress?.(Math.min(1, done / total));
  };
  await inBatches(behind, (run) => run.readEvents({ signal, onBytes }));
}
