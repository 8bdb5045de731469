import { groupBy } from "../core/collections";
import { plural } from "../core/json";
import type { EventGroup } from "./eventGroup";
import { percent, type Share } from "./rates";
import { eventCount, type Row, type Worker } from "./rows";
import type { Run } from "./run";

/** One worker run's rows and number of calls, for one model and tool. Every view groups these. */
export interface Slice {
  run: Run;
  worker: Worker;
  model: string;
  tool: string;
  rows: Row[];
  /** All its calls, valid ones too. Undefined where the run does not count them. */
  calls: number | undefined;
  /** Calls with no verdict, which are not among those. */
  unchecked?: number;
}

export interface Failures {
  /** Calls. */
  refused: number;
  /** Calls that a user or a dropped connection cut short. They say nothing of the model, and are in no rate. */
  aborted: number;
  /** Calls. Undefined where the events cannot tell: a call with two repairs is in two rows. */
  repaired: number | undefined;
  /** The sum of the repaired rows, which is not a number of calls. */
  repairs: number;
}

export interface Tally extends Failures {
  /** The failures among calls that were all counted, beside their number. */
  rate: (Failures & { calls: number }) | undefined;
  /** The rest: those quoted in requests' history, or of workers that do not count valid calls. */
  unrated: Failures & { history: boolean };
  unchecked: number;
}

/** A run gives the same list of workers until it changes, so a live run does not cost all the others. */
const sliced = new WeakMap<readonly Worker[], readonly Slice[]>();

export function slicesOf(run: Run): readonly Slice[] {
  const slices = sliced.get(run.workers) ?? cutIntoSlices(run);
  sliced.set(run.workers, slices);
  return slices;
}

function cutIntoSlices(run: Run): Slice[] {
  return run.workers.flatMap((worker) => {
    const slices = new Map<string, Slice>();
    const sliceFor = ({ model, tool }: { model: string; tool: string }): Slice => {
      const key = cellKey({ model, tool });
      const slice = slices.get(key) ?? { run, worker, model, tool, rows: [], calls: undefined };
      slices.set(key, slice);
      return slice;
    };
    for (const row of worker.rows) sliceFor(row).rows.push(row);
    for (const counted of worker.callCounts ?? []) {
      const slice = sliceFor(counted);
      slice.calls = (slice.calls ?? 0) + counted.count;
    }
    for (const counted of worker.unchecked) {
      const slice = sliceFor(counted);
      slice.unchecked = (slice.unchecked ?? 0) + counted.count;
    }
    return [...slices.values()];
  });
}

export function cellKey({ model, tool }: Pick<Slice, "model" | "tool">): string {
  return JSON.stringify([model, tool]);
}

/** What one model made of one tool. */
export interface Cell {
  model: string;
  tool: string;
  counts: Tally;
}

export function cellsOf(slices: readonly Slice[]): Cell[] {
  return [...groupBy(slices, cellKey).values()].map((own) => {
    const { model, tool } = own[0] as Slice;
    return { model, tool, counts: tally(own) };
  });
}

export function tally(slices: readonly Slice[]): Tally {
  const isRated = ({ worker, calls }: Slice): boolean => !worker.history && calls !== undefined;
  const rest = slices.filter((slice) => !isRated(slice) && slice.rows.length > 0);
  const rated = slices.filter(isRated);
  const all = countFailures(slices);
  const failures = rest.length === 0 ? all : countFailures(rated);
  const calls = rated.reduce((sum, slice) => sum + (slice.calls ?? 0), 0) - failures.aborted;
  // A live run's events may be ahead of its number of calls.
  const sound = calls > 0 && calls >= failures.refused + (failures.repaired ?? 0);
  return {
    ...all,
    rate: sound ? { ...failures, calls } : undefined,
    unrated: { ...countFailures(rest), history: rest.every(({ worker }) => worker.history) },
    unchecked: slices.reduce((sum, { unchecked = 0 }) => sum + unchecked, 0),
  };
}

export function hasFailures({ refused, aborted, repairs }: Failures): boolean {
  return refused + aborted + repairs > 0;
}

function countFailures(slices: readonly Slice[]): Failures {
  const sums = { invalid: 0, repaired: 0 };
  const repairedRows: Row[] = [];
  const aborts = new Set<EventGroup>();
  for (const row of slices.flatMap((slice) => slice.rows)) {
    sums[row.outcome] += row.count;
    if (row.outcome === "repaired") repairedRows.push(row);
    for (const group of row.groups) if (group.detail.reason === "aborted") aborts.add(group);
  }
  // Events tell the number of calls only if they account for exactly these rows.
  const kindsByGroup = new Map<EventGroup, Set<string | undefined>>();
  for (const row of repairedRows) {
    for (const group of row.groups) {
      kindsByGroup.set(group, (kindsByGroup.get(group) ?? new Set()).add(row.kind));
    }
  }
  let explained = 0;
  for (const [group, kinds] of kindsByGroup) explained += group.events.length * kinds.size;
  const repaired = explained === sums.repaired ? eventCount(kindsByGroup.keys()) : undefined;
  const aborted = Math.min(sums.invalid, eventCount(aborts));
  return { refused: sums.invalid - aborted, aborted, repaired, repairs: sums.repaired };
}

/** `2 refused · 4 repaired · 5% of 40 calls refused`, with the rate as `describe` words it. */
export function describeTally(
  counts: Tally,
  describe = ({ count, calls }: Share): string => percent(count / calls),
): string {
  const { rate } = counts;
  const unchecked = counts.unchecked > 0 ? [`${counts.unchecked} unchecked`] : [];
  if (!rate) {
    return [...listFailures(counts), ...unchecked].join(" · ") || "no repair or refusal recorded";
  }
  const calls = plural(rate.calls, "call");
  const share = describe({ count: rate.refused, calls: rate.calls });
  const rated = hasFailures(rate)
    ? [...listFailures(rate), `${share} of ${calls} refused`]
    : [unchecked.length > 0 ? `${rate.calls} valid` : `${calls}, all valid`];
  return [...rated, describeUnrated(counts), ...unchecked].filter(Boolean).join(" · ");
}

/** What a rate leaves out, so that the numbers beside it add up. */
export function describeUnrated({ rate, unrated }: Tally): string | undefined {
  if (!rate || !hasFailures(unrated)) return undefined;
  const where = unrated.history ? "in history" : "among uncounted calls";
  return `plus ${listFailures(unrated).join(" and ")} ${where}`;
}

export function describeRepairs({ repaired, repairs }: Failures): string {
  return repaired === undefined ? `${plural(repairs, "repair")} by kind` : `${repaired} repaired`;
}

function listFailures(failures: Failures): string[] {
  return [
    ...(failures.refused > 0 ? [`${failures.refused} refused`] : []),
    ...(failures.repairs > 0 ? [describeRepairs(failures)] : []),
    ...(failures.aborted > 0 ? [`${failures.aborted} aborted`] : []),
  ];
}

/** Most refusals first, then most repairs. */
export function worstFirst(a: Tally, b: Tally): number {
  return b.refused - a.refused || b.repairs - a.repairs;
}
