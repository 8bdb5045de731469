import { groupBy } from "../../core/collections";
import { chanceOfDifference, ENOUGH_CALLS, type Share, significant } from "../rates";
import type { Run } from "../run";
import { cellKey, hasFailures, type Slice, slicesOf, type Tally, tally } from "../tally";

export const MEASURES = ["refused", "repaired"] as const;
export type Measure = (typeof MEASURES)[number];

const CHANGES = [
  "worse",
  "better",
  "new",
  "no clear change",
  "too few calls",
  "no rate",
  "not called",
] as const;
type ChangeLabel = (typeof CHANGES)[number];

interface CellPair {
  model: string;
  tool: string;
  /** Undefined where that side shows nothing of this model and tool. */
  before: Tally | undefined;
  after: Tally | undefined;
}

export interface Comparison extends CellPair {
  change: ChangeLabel;
  /** The rates that differ by more than luck explains, and by how much. The first decides. */
  shifts: { measure: Measure; by: number }[];
}

/** Each model and tool that failed in either run, with what got worse first. */
export function compareRuns(earlier: Run, later: Run): Comparison[] {
  const pairs = pairUp(slicesOf(earlier), slicesOf(later), cellKey).filter(({ before, after }) =>
    [before, after].some((side) => side && hasFailures(side)),
  );
  // Only a run that counts its valid calls can say that a tool was not called.
  return judge(pairs, ({ before, after }) => {
    if (!before && countsCalls(earlier)) return "new";
    return !after && countsCalls(later) ? "not called" : "no rate";
  });
}

/** Tool by tool, since a model that is given the harder tools would look worse in a total. */
export function compareModels(
  slices: readonly Slice[],
  [first, second]: readonly [string, string],
): { shared: Comparison[]; unshared: string[] } {
  const of = (name: string): Slice[] => slices.filter(({ model }) => model === name);
  const pairs = pairUp(of(first), of(second), ({ tool }) => tool);
  const isShared = ({ before, after }: CellPair): boolean => Boolean(before && after);
  return {
    shared: judge(pairs.filter(isShared), () => "no rate"),
    unshared: pairs.filter((pair) => !isShared(pair)).map(({ tool }) => tool),
  };
}

/** Undefined without a number of calls, or where repairs are known only by kind. */
export function shareOf(counts: Tally | undefined, measure: Measure): Share | undefined {
  const count = counts?.rate?.[measure];
  return counts?.rate && count !== undefined ? { count, calls: counts.rate.calls } : undefined;
}

function pairUp(
  before: readonly Slice[],
  after: readonly Slice[],
  keyOf: (slice: Slice) => string,
): CellPair[] {
  const sides = [before, after].map((side) => groupBy(side, keyOf));
  const names = new Map([...before, ...after].map((slice) => [keyOf(slice), slice]));
  return [...names].map(([key, { model, tool }]) => {
    const [before, after] = sides.map((side) => side.get(key)).map((own) => own && tally(own));
    return { model, tool, before, after };
  });
}

function judge(
  pairs: readonly CellPair[],
  withoutRates: (pair: CellPair) => ChangeLabel,
): Comparison[] {
  const shifted = MEASURES.map((measure) => ({ measure, of: shiftsIn(pairs, measure) }));
  return pairs
    .map((pair): Comparison => {
      const shifts = shifted.flatMap(({ measure, of }) => {
        const by = of.get(pair);
        return by === undefined ? [] : [{ measure, by }];
      });
      const [before, after] = [pair.before?.rate, pair.after?.rate];
      if (shifts[0]) return { ...pair, shifts, change: shifts[0].by > 0 ? "worse" : "better" };
      if (!before || !after) return { ...pair, shifts, change: withoutRates(pair) };
      const enough = Math.min(before.calls, after.calls) >= ENOUGH_CALLS;
      return { ...pair, shifts, change: enough ? "no clear change" : "too few calls" };
    })
    .sort(
      (a, b) =>
        CHANGES.indexOf(a.change) - CHANGES.indexOf(b.change) ||
        Number(b.shifts[0]?.measure === "refused") - Number(a.shifts[0]?.measure === "refused") ||
        Math.abs(b.shifts[0]?.by ?? 0) - Math.abs(a.shifts[0]?.by ?? 0) ||
        (b.after?.refused ?? 0) - (a.after?.refused ?? 0),
    );
}

function shiftsIn(pairs: readonly CellPair[], measure: Measure): Map<CellPair, number> {
  const chances = new Map<[CellPair, number], number>();
  for (const pair of pairs) {
    const [before, after] = [shareOf(pair.before, measure), shareOf(pair.after, measure)];
    if (!before || !after || before.count + after.count === 0) continue;
    const by = after.count / after.calls - before.count / before.calls;
    chances.set([pair, by], chanceOfDifference(before, after));
  }
  return new Map(significant(chances));
}

function countsCalls({ workers }: Run): boolean {
  const rated = workers.filter(({ history }) => !history);
  return rated.length > 0 && rated.every(({ callCounts }) => callCounts);
}
