import type { CallCount, ResultCount, StatsRow } from "./runFile";

export interface WorkerNames {
  step: string;
  agentId: string;
  /** `provider:model` */
  provider?: string;
  history?: boolean;
}

export interface WorkerCounters extends WorkerNames {
  index: number;
  startedAt: string;
  stats: Map<string, StatsRow>;
  calls: Map<string, CallCount>;
  unchecked: Map<string, CallCount>;
  results: Map<string, ResultCount>;
}

export function newCounters(names: WorkerNames, index: number, time: number): WorkerCounters {
  return {
    ...names,
    index,
    startedAt: new Date(time).toISOString(),
    stats: new Map(),
    calls: new Map(),
    unchecked: new Map(),
    results: new Map(),
  };
}

export function increment<Row extends CallCount>(
  rows: Map<string, Row>,
  row: Omit<Row, "count">,
): void {
  const key = JSON.stringify(row);
  const known = rows.get(key);
  if (known) known.count++;
  else rows.set(key, { ...row, count: 1 } as Row);
}

/** As run.json has them. */
export function asWorkerRun(worker: WorkerCounters): object {
  const { agentId, provider, history, startedAt, stats, calls, results, unchecked } = worker;
  return {
    agentId,
    provider,
    history,
    startedAt,
    toolInputStats: [...stats.values()],
    toolCallCounts: history ? undefined : [...calls.values()],
    uncheckedCalls: unchecked.size > 0 ? [...unchecked.values()] : undefined,
    toolResults: results.size > 0 ? [...results.values()] : undefined,
  };
}
