import { groupBy } from "../../core/collections";
import type { Result } from "../../formats/results";
import { type CountedRuns, countedGroups, countedSlices } from "../countOnce";
import { fieldsOf } from "../detailLine";
import type { EventGroup, EventPlace } from "../eventGroup";
import type { Run } from "../run";
import type { ResultCount } from "../runFile";
import { cellKey, cellsOf } from "../tally";
import type { Cost } from "./followUp";
import { endingOf, loopOf } from "./sequel";

export interface Endings {
  recovered: number;
  refusedAgain: number;
  abandoned: number;
  unknown: number;
}

export interface FollowUpRow extends Endings {
  model: string;
  tool: string;
}

/** Refusals of one tool for one reason, in the same fields. A cost is the sum of those that are known. */
export interface CostlyCause extends Endings, Cost {
  tool: string;
  reason: string | undefined;
  fields: string[];
  refusals: number;
  /** How many of them have a known cost. */
  costed: number;
  loops: number;
}

/** What tools made of the calls with one verdict. */
export interface ResultRow extends Record<Result, number> {
  tool: string;
  outcome: ResultCount["outcome"];
  /** Toolmend only looked on, so this is what the agent made of the calls as they were sent. */
  asSent: boolean;
}

/** How the refusals of each model and tool ended. Those that only run.json counts are unknown. */
export function followUpsOf(counted: CountedRuns): FollowUpRow[] {
  const groups = groupBy(countedGroups(counted), ({ detail }) => cellKey(detail));
  return cellsOf(countedSlices(counted))
    .map(({ model, tool, counts }) => ({ model, tool, refused: counts.refused + counts.aborted }))
    .filter(({ refused }) => refused > 0)
    .sort((a, b) => b.refused - a.refused)
    .map(({ refused, ...cell }) => {
      const endings = endingsIn(groups.get(cellKey(cell)) ?? []);
      const known = endings.recovered + endings.refusedAgain + endings.abandoned;
      return { ...cell, ...endings, unknown: Math.max(0, refused - known) };
    });
}

export function causeKeyOf({ detail }: EventGroup): string {
  return JSON.stringify([detail.tool, detail.reason, fieldsOf(detail)]);
}

/** An agent may run what Toolmend would have refused, which then cost nothing. */
export function wasRefused({ sequel }: EventPlace): boolean {
  return sequel?.result?.is !== "succeeded";
}

/** Most turns first. A refusal whose turns are not known counts as one, and one that the agent ran not at all. */
export function costliestCauses(groups: readonly EventGroup[]): CostlyCause[] {
  return [...groupBy(groups.filter(isRefusal), causeKeyOf).values()]
    .map((own) => {
      const places = own.flatMap(({ events }) => events.filter(wasRefused));
      const cause = causeOfRefusals(own[0] as EventGroup, places);
      const uncosted = places.filter(({ sequel }) => sequel?.end?.turns === undefined);
      return { cause, weight: (cause.turns ?? 0) + uncosted.length };
    })
    .filter(({ cause }) => cause.refusals > 0)
    .sort(
      (a, b) =>
        b.weight - a.weight ||
        b.cause.abandoned - a.cause.abandoned ||
        (b.cause.tokens ?? 0) - (a.cause.tokens ?? 0),
    )
    .map(({ cause }) => cause);
}

export function toolResultsOf({ runs, includes }: CountedRuns): ResultRow[] {
  const rows = new Map<string, ResultRow>();
  for (const run of runs) {
    const asSent = isOnlyObserved(run);
    const workers = run.workers.filter(({ agentId }) => includes(run, agentId));
    for (const { tool, outcome, result, count } of workers.flatMap(({ results }) => results)) {
      const key = JSON.stringify([tool, outcome, asSent]);
      const row = rows.get(key) ?? { tool, outcome, asSent, succeeded: 0, failed: 0, answered: 0 };
      row[result] += count;
      rows.set(key, row);
    }
  }
  return [...rows.values()];
}

/** A log or a watched run, whose verdicts say what Toolmend would have done. */
export function isOnlyObserved({ file }: Run): boolean {
  return file !== undefined && (file.imported || file.watched);
}

/** Of the refusals among these groups. */
export function endingsIn(groups: readonly EventGroup[]): Endings {
  return endingsOf(groups.filter(isRefusal).flatMap(({ events }) => events));
}

export function isRefusal({ detail }: EventGroup): boolean {
  return detail.outcome === "invalid";
}

function endingsOf(places: readonly EventPlace[]): Endings {
  const counts = { recovered: 0, "refused-again": 0, abandoned: 0, unknown: 0 };
  for (const place of places) counts[endingOf(place)]++;
  const { recovered, abandoned, unknown } = counts;
  return { recovered, refusedAgain: counts["refused-again"], abandoned, unknown };
}

function causeOfRefusals({ detail }: EventGroup, places: readonly EventPlace[]): CostlyCause {
  const ends = places.map(({ sequel }) => sequel?.end).filter((end) => end !== undefined);
  const inLoops = places.filter(({ sequel }) => loopOf(sequel));
  const total = (key: keyof Cost, precision: number): number | undefined => {
    if (ends.every((end) => end[key] === undefined)) return undefined;
    // Parallel refusals were answered in the same turns, which count once between them.
    const sum = ends.reduce((sum, end) => sum + (end[key] ?? 0) / end.sharedBy, 0);
    return Math.round(sum * precision) / precision;
  };
  return {
    tool: detail.tool,
    reason: detail.reason,
    fields: fieldsOf(detail),
    refusals: places.length,
    costed: ends.filter((end) => (end.turns ?? end.tokens ?? end.seconds) !== undefined).length,
    ...endingsOf(places),
    loops: new Set(inLoops.map(({ sequel }) => sequel?.streak)).size,
    turns: total("turns", 10),
    tokens: total("tokens", 1),
    seconds: total("seconds", 1000),
  };
}
