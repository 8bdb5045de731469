import type { Problem } from "../io/problem";
import { countedGroups, countOnce, describeRepeat } from "./countOnce";
import type { EventOutcome } from "./detailLine";
import { type RetryCost, retryCostOf } from "./follow/retryCost";
import {
  type CostlyCause,
  costliestCauses,
  type FollowUpRow,
  followUpsOf,
  type ResultRow,
  toolResultsOf,
} from "./follow/summary";
import type { Resent } from "./resent";
import { eventCount, refusalsFirst, sumRows } from "./rows";
import type { Run } from "./run";
import type { StatsRow } from "./runFile";

/** The document that `toolmend stats --json` prints. */
export interface Stats {
  runs: {
    runId: string;
    path: string;
    /** It is an import. */
    replay: boolean;
    resent?: Resent;
    workers: { step: string; agentId: string; toolInputStats: StatsRow[] }[];
  }[];
  totals: StatsRow[];
  /** Calls, counted from the events. */
  events: Record<EventOutcome, number>;
  /** Each refusal once. */
  followUps: FollowUpRow[];
  /** The costliest first. */
  causes: CostlyCause[];
  retries: RetryCost;
  toolResults: ResultRow[];
  /** What is left out of all the above, since its calls are counted in another run. */
  repeats: { path: string; log: string | undefined; countedIn: string; message: string }[];
  problems: Problem[];
}

export function statsOf(runs: readonly Run[]): Stats {
  const counted = countOnce(runs);
  const groups = countedGroups(counted);
  const calls = (outcome: EventOutcome): number =>
    eventCount(groups.filter(({ detail }) => detail.outcome === outcome));
  const listed = counted.runs.map((run) => ({
    runId: run.id,
    path: run.path,
    replay: run.file?.imported === true,
    resent: run.file?.resent,
    workers: run.workers
      .filter(({ agentId }) => counted.includes(run, agentId))
      .map(({ step, agentId, rows }) => ({
        step,
        agentId,
        toolInputStats: sumRows(rows),
      })),
  }));
  return {
    runs: listed,
    totals: sumRows(
      listed.flatMap(({ workers }) => workers.flatMap(({ toolInputStats }) => toolInputStats)),
    ).sort(refusalsFirst),
    events: { repaired: calls("repaired"), invalid: calls("invalid") },
    followUps: followUpsOf(counted),
    causes: costliestCauses(groups),
    retries: retryCostOf(groups),
    toolResults: toolResultsOf(counted),
    repeats: counted.repeats.map((repeat) => ({
      path: repeat.run.path,
      log: repeat.log,
      countedIn: repeat.countedIn.path,
      message: describeRepeat(repeat),
    })),
    problems: runs.flatMap((run) => run.problems),
  };
}
