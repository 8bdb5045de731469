import { plural } from "../core/json";
import type { EventGroup } from "./eventGroup";
import { newestFirst } from "./findRuns";
import type { Run } from "./run";
import type { RunSource } from "./runFile";
import { type Slice, slicesOf } from "./tally";

/** Runs as figures across them take them: with no call twice. */
export interface CountedRuns {
  /** Those of which something counts, in the order given. */
  runs: Run[];
  repeats: Repeat[];
  /** Whether this agent's calls count. In an import, each log is an agent. */
  includes(run: Run, agentId: string | undefined): boolean;
}

/** Calls that are counted in another place. */
export interface Repeat {
  run: Run;
  /** The log, unless the whole run is a copy. */
  log: string | undefined;
  countedIn: Run;
}

/** Of a log that was imported more than once, the fullest and then the newest import counts. */
export function countOnce(all: readonly Run[]): CountedRuns {
  const runs = withoutResent(all);
  const repeats: Repeat[] = [];
  const holders = new Map<string, Run>();
  const claim = (run: Run, log: string | undefined, key: string, covers: string[] = []): void => {
    const countedIn = holders.get(key);
    // The logs of one import share no call.
    if (countedIn && countedIn !== run) repeats.push({ run, log, countedIn });
    for (const covered of [key, ...covers])
      holders.set(covered, holders.get(covered) ?? countedIn ?? run);
  };
  const newest = runs.toSorted(newestFirst);
  for (const run of newest.toSorted((a, b) => b.eventBytes - a.eventBytes)) {
    const { runId, createdAt, sources = [] } = run.file ?? {};
    if (runId && createdAt && sources.length === 0) claim(run, undefined, `${createdAt} ${runId}`);
  }
  const logs = newest.flatMap((run) => (run.file?.sources ?? []).map((log) => ({ run, ...log })));
  const replaced = new Set(
    logs.flatMap(({ sha256, grewFrom }) => grewFrom.filter((old) => old !== sha256)),
  );
  const isLesser = ({ sha256, partOf }: RunSource): number =>
    Number(replaced.has(sha256) || !!partOf);
  logs.sort(
    (a, b) => isLesser(a) - isLesser(b) || b.bytes - a.bytes || b.run.importedAt - a.run.importedAt,
  );
  for (const { run, name, sha256, grewFrom, partOf } of logs) {
    if (partOf && holders.has(partOf)) claim(run, name, partOf, [sha256, ...grewFrom]);
    else claim(run, name, sha256, grewFrom);
  }

  const leftOut = new Map<Run, Set<string | undefined>>();
  for (const { run, log } of repeats) leftOut.set(run, (leftOut.get(run) ?? new Set()).add(log));
  return {
    runs: runs.filter((run) => (leftOut.get(run)?.size ?? 0) < (run.file?.sources.length || 1)),
    repeats,
    includes: (run, agentId) =>
      !(run.file?.resent && runs !== all) &&
      ![undefined, agentId].some((log) => leftOut.get(run)?.has(log)),
  };
}

/** Requests that were sent again were picked for failing, and would skew the figures of real runs. */
function withoutResent(runs: readonly Run[]): readonly Run[] {
  const real = runs.filter(({ file }) => !file?.resent);
  return real.length > 0 && real.length < runs.length ? real : runs;
}

export function countedSlices({ runs, includes }: CountedRuns): Slice[] {
  return runs.flatMap(slicesOf).filter(({ run, worker }) => includes(run, worker.agentId));
}

export function countedGroups({ runs, includes }: CountedRuns): EventGroup[] {
  return runs.flatMap((run) => run.log.groups.filter(({ agentId }) => includes(run, agentId)));
}

export function describeLeftOutReplays(all: readonly Run[]): string[] {
  const count = all.length - withoutResent(all).length;
  const message = `Left out: ${plural(count, "run")} of requests that were sent again. They count only in a report of their own.`;
  return count > 0 ? [message] : [];
}

export function describeRepeat({ run, log, countedIn }: Repeat): string {
  return log === undefined
    ? `${run.id} is there twice, and counts once.`
    : `${log} was imported more than once. It counts in ${countedIn.id}, and not again in ${run.id}.`;
}
