/** So many of so many calls. */
export interface Share {
  count: number;
  calls: number;
}

interface Distribution {
  likeliest: number;
  /** The chance of k + 1 over that of k. */
  step(k: number): number;
}

/** With fewer calls on a side, finding no change says next to nothing. */
export const ENOUGH_CALLS = 30;

const ALPHA = 0.05;
/** The sums below take time in proportion to the root of the counts. */
const MAX_CALLS = 1e8;

/** The exact 95% interval (Clopper and Pearson). Approximate ones are sure of too much after 1 of 1. */
export function intervalOf(share: Share): { low: number; high: number } {
  const { count, calls } = bounded(share);
  return { low: lowerBound(count, calls), high: 1 - lowerBound(calls - count, calls) };
}

/** The chance of a difference as large as this between equal rates: Fisher's exact test, two-sided. */
export function chanceOfDifference(first: Share, other: Share): number {
  const [a, b] = [bounded(first), bounded(other)];
  const failed = a.count + b.count;
  const tables: Distribution = {
    likeliest: Math.floor(((failed + 1) * (a.calls + 1)) / (a.calls + b.calls + 2)),
    step: (k) => ((failed - k) * (a.calls - k)) / ((k + 1) * (b.calls - failed + k + 1)),
  };
  // Tables that are equally likely must not be told apart by rounding.
  const seen = weigh(tables, (k) => k === a.count).chosen * (1 + 1e-7);
  const { chosen, all } = weigh(tables, (_k, weight) => weight <= seen);
  return chosen / all;
}

/**
 * Rao and Scott's design effect: how many of these calls it takes to tell as much as one independent
 * call. It is over 1 where failures bunch in conversations. Each side has a share for each conversation.
 */
export function designEffect(...sides: (readonly Share[])[]): number {
  let [seen, expected] = [0, 0];
  for (const parts of sides.filter(({ length }) => length > 1)) {
    const calls = parts.reduce((sum, part) => sum + part.calls, 0);
    const rate = parts.reduce((sum, part) => sum + part.count, 0) / calls;
    const squares = parts.reduce((sum, part) => sum + (part.count - rate * part.calls) ** 2, 0);
    seen += (squares * parts.length) / (parts.length - 1);
    expected += calls * rate * (1 - rate);
  }
  return expected > 0 ? Math.max(1, seen / expected) : 1;
}

/** Which of several tests stand, with a 5% risk that any of them does by luck (Holm's method). */
export function significant<Test>(chances: ReadonlyMap<Test, number>): Set<Test> {
  const ranked = [...chances].sort((a, b) => a[1] - b[1]);
  const failing = ranked.findIndex(([, chance], at) => chance > ALPHA / (ranked.length - at));
  return new Set(ranked.slice(0, failing < 0 ? undefined : failing).map(([test]) => test));
}

/** Never rounds some to none, or most to all. */
export function percent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.99 && share < 1) return ">99%";
  return `${Number((share * 100).toFixed(share < 0.1 ? 1 : 0))}%`;
}

/** `10% (6.2–15%)` */
export function describeRate(share: Share): string {
  const { low, high } = intervalOf(share);
  const [from, to] = [low < 0.001 ? 0 : low, high > 0.99 ? 1 : high].map(percent);
  return `${percent(share.count / share.calls)} (${from?.slice(0, -1)}–${to})`;
}

/** `20 of 200: 10% (6.2–15%)` */
export function describeShare(share: Share): string {
  return `${share.count} of ${share.calls}: ${describeRate(share)}`;
}

/** The rate at which `count` or more has a chance of 2.5%, found by halving. */
function lowerBound(count: number, calls: number): number {
  let [low, high] = [0, count / calls];
  while (high - low > high * 1e-7) {
    const rate = (low + high) / 2;
    const binomial: Distribution = {
      likeliest: Math.floor((calls + 1) * rate),
      step: (k) => ((calls - k) * rate) / ((k + 1) * (1 - rate)),
    };
    const { chosen, all } = weigh(binomial, (k) => k >= count);
    [low, high] = chosen / all < ALPHA / 2 ? [rate, high] : [low, rate];
  }
  return low;
}

/**
 * Sums the weights of the chosen counts and of all, where the likeliest weighs 1. Going outward
 * from it needs no factorials, and ends where the weights no longer matter.
 */
function weigh(
  { likeliest, step }: Distribution,
  isChosen: (k: number, weight: number) => boolean,
): { chosen: number; all: number } {
  const sums = { chosen: 0, all: 0 };
  for (const up of [true, false]) {
    let k = up ? likeliest : likeliest - 1;
    let weight = up ? 1 : 1 / step(k);
    while (k >= 0 && weight > 1e-16) {
      sums.all += weight;
      if (isChosen(k, weight)) sums.chosen += weight;
      weight = up ? weight * step(k++) : weight / step(--k);
    }
  }
  return sums;
}

function bounded({ count, calls }: Share): Share {
  return calls > MAX_CALLS
    ? { count: Math.round((count / calls) * MAX_CALLS), calls: MAX_CALLS }
    : { count, calls };
}
