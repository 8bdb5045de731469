import { groupBy } from "../../core/collections";
import type { Result } from "../../formats/results";
import { type CountedRuns, countedGroups, countedSlices } from "../countOnce";
import { fieldsOf } from "../detailLine";
import type { EventGroup, EventPlace } from "../eventGroup";
import type { Run } from "../run";
import type { ResultCount } from "../runFile";
import { cellKey, cellsOf } from "../tally";
import type { Cost } from "./followUp";
import { loopOf, refusalEndingOf, type Sequel } from "./sequel";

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

export function isRefusal({ detail }: EventGroup): boolean {
  return detail.outcome === "invalid";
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
  const byCause = groupBy(groups.filter(isRefusal), causeKeyOf);
  return [...byCause.values()]
    .flatMap((own) => {
      const { uncosted, ...sums } = sumsOf(own);
      const detail = own[0]?.detail;
      if (!detail || sums.refusals === 0) return [];
      const cause = { tool: detail.tool, reason: detail.reason, fields: fieldsOf(detail), ...sums };
      return [{ cause, weight: (cause.turns ?? 0) + uncosted }];
    })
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

const KEYS = {
  recovered: "recovered",
  "refused-again": "refusedAgain",
  abandoned: "abandoned",
  unknown: "unknown",
} as const;

/** Of the refusals among these groups. */
export function endingsIn(groups: readonly EventGroup[]): Endings {
  const endings = noEndings();
  for (const { events } of groups.filter(isRefusal)) {
    for (const place of events) endings[KEYS[refusalEndingOf(place)]]++;
  }
  return endings;
}

function noEndings(): Endings {
  return { recovered: 0, refusedAgain: 0, abandoned: 0, unknown: 0 };
}

type Sums = Omit<CostlyCause, "tool" | "reason" | "fields"> & { uncosted: number };

function sumsOf(groups: readonly EventGroup[]): Sums {
  const endings = noEndings();
  const loops = new Set<Sequel["streak"]>();
  let [refusals, costed, uncosted] = [0, 0, 0];
  let turns: number | undefined;
  let tokens: number | undefined;
  let seconds: number | undefined;
  for (const { events } of groups) {
    for (const place of events) {
      if (!wasRefused(place)) continue;
      const { sequel } = place;
      refusals++;
      endings[KEYS[refusalEndingOf(place)]]++;
      if (loopOf(sequel)) loops.add(sequel?.streak);
      const end = sequel?.end;
      if (end?.turns === undefined) uncosted++;
      if (!end || (end.turns ?? end.tokens ?? end.seconds) === undefined) continue;
      costed++;
      turns = plusShare(turns, end.turns, end.sharedBy);
      tokens = plusShare(tokens, end.tokens, end.sharedBy);
      seconds = plusShare(seconds, end.seconds, end.sharedBy);
    }
  }
  return {
    refusals,
    costed,
    ...endings,
    loops: loops.size,
    turns: rounded(turns, 10),
    tokens: rounded(tokens, 1),
    seconds: rounded(seconds, 1000),
    uncosted,
  };
}

/** Parallel refusals were answered in the same turns, which count once between them. */
function plusShare(
  sum: number | undefined,
  cost: number | undefined,
  sharedBy: number,
): number | undefined {
  return cost === undefined ? sum : (sum ?? 0) + cost / sharedBy;
}

function rounded(sum: number | undefined, precision: number): number | undefined {
  return sum && Math.round(sum * precision) / precision;
}
