import { kindsOf } from "./detailLine";
import type { EventGroup } from "./eventGroup";
import type { StatsRow, WorkerRun } from "./runFile";
import { Workers } from "./workers";

export interface Worker extends Omit<WorkerRun, "stats"> {
  rows: Row[];
}

/** A row of `toolInputStats` with the events that belong to it. */
export interface Row extends StatsRow {
  /** What run.json says. Undefined for a row that only the events show. */
  counter: number | undefined;
  groups: EventGroup[];
  /** Its events match a row of another worker run too. */
  ambiguous: boolean;
}

export interface Matched {
  workers: Worker[];
  /** One line for each row whose counter and events differ. */
  differences: string[];
}

/**
 * Matches events to run.json's rows, by agent, model, tool and kind, and by step where they name one.
 * Events that match no row get rows of their own. While a run is `live` its counters may lag, so
 * the larger number stands.
 */
export function matchRows(
  runs: readonly WorkerRun[],
  groups: readonly EventGroup[],
  live: boolean,
): Matched {
  const workers = new Workers();
  const byKey = new Map<string, Map<Worker, Row>>();
  const addRow = (worker: Worker, stats: StatsRow, counter: number | undefined): Row => {
    const row = { ...stats, counter, groups: [], ambiguous: false };
    worker.rows.push(row);
    const key = rowKey(stats);
    byKey.set(key, (byKey.get(key) ?? new Map()).set(worker, row));
    return row;
  };
  for (const { stats, ...run } of runs) {
    const worker = workers.add({ ...run, rows: [] });
    for (const row of sumRows(stats)) addRow(worker, row, row.count);
  }

  const steps = new Set(runs.flatMap(({ stepAliases }) => stepAliases));
  const agents = new Set(groups.map(({ agentId }) => agentId));
  const eventless = workers.all.filter(({ agentId }) => !agents.has(agentId));
  const listed = new Set<string | undefined>(runs.map(({ agentId }) => agentId));
  for (const group of groups) {
    const { model, tool, outcome } = group.detail;
    // A finished run lists all its steps, so any other name is one of them in a form that we do not know.
    const named = live || steps.has(group.step ?? "") ? group : { ...group, step: undefined };
    // So too with an agent that only the events name: it may be one that only run.json does.
    const isStranger = group.agentId !== undefined && !listed.has(group.agentId);
    const candidates = isStranger ? eventless : workers.thatMayHave(named);
    for (const kind of kindsOf(group.detail)) {
      const stats = { model, tool, outcome, kind, count: 0 };
      const alike = byKey.get(rowKey(stats));
      const rows = candidates
        .flatMap((worker) => alike?.get(worker) ?? [])
        .filter(({ counter }) => counter !== undefined);
      // Rows with no counter are counted from their events, so they must not share any.
      if (rows.length === 0) {
        const worker = workers.ownerOf(group);
        rows.push(alike?.get(worker) ?? addRow(worker, stats, undefined));
      }
      for (const row of rows) {
        row.groups.push(group);
        row.ambiguous ||= rows.length > 1;
      }
    }
  }

  const differences = [...byKey.values()].flatMap((rows) => differencesOf([...rows.values()]));
  for (const worker of workers.all) {
    for (const row of worker.rows) {
      if (row.counter === undefined || (live && !row.ambiguous)) {
        row.count = Math.max(row.count, eventCount(row.groups));
      }
    }
    worker.rows.sort(refusalsFirst);
  }
  return { workers: workers.all, differences };
}

export function eventCount(groups: Iterable<EventGroup>): number {
  let count = 0;
  for (const { events } of groups) count += events.length;
  return count;
}

/** One row for each model, tool, outcome and kind. */
export function sumRows(rows: Iterable<StatsRow>): StatsRow[] {
  const sums = new Map<string, StatsRow>();
  for (const { model, tool, outcome, kind, count } of rows) {
    const key = rowKey({ model, tool, outcome, kind });
    sums.set(key, { model, tool, outcome, kind, count: count + (sums.get(key)?.count ?? 0) });
  }
  return [...sums.values()];
}

export function refusalsFirst(a: StatsRow, b: StatsRow): number {
  return Number(b.outcome === "invalid") - Number(a.outcome === "invalid") || b.count - a.count;
}

export function rowKey({ model, tool, outcome, kind }: Omit<StatsRow, "count">): string {
  return JSON.stringify([model, tool, outcome, kind]);
}

/** Rows that share their events can only be compared together. */
function differencesOf(rows: Row[]): string[] {
  const sets = [
    rows.filter((row) => row.ambiguous),
    ...rows.filter((row) => !row.ambiguous).map((row) => [row]),
  ];
  return sets.flatMap((set) => {
    const counted = set.reduce((sum, row) => sum + (row.counter ?? 0), 0);
    const events = eventCount(new Set(set.flatMap((row) => row.groups)));
    const [row] = set;
    if (!row || counted === events) return [];
    return [
      `${row.model} ${row.tool} ${row.kind ?? row.outcome}: ${counted} in run.json, ${events} in the events`,
    ];
  });
}
