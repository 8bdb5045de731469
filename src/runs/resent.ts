import { isObject, nonEmpty, plural } from "../core/json";
import { chanceOfDifference, ENOUGH_CALLS, type Share, significant } from "./rates";

/** What came of sending a request once. A reply counts as its worst call. */
const ENDS = {
  valid: "Only valid calls",
  repaired: "A repaired call",
  refused: "A refused call",
  unchecked: "Not checked",
  noCall: "No call",
  failed: "Failed requests",
} as const;
export type End = keyof typeof ENDS;
export type EndCounts = Record<End, number>;

/** The `resent` of run.json, in a run that `toolmend replay` wrote. */
export interface Resent {
  /** In words. Undefined where the requests were sent as they were. */
  change: string | undefined;
  /** The id of the run that sent the same requests unchanged, at the same time. */
  baseline: string | undefined;
  requests: number;
  samples: number;
  ends: EndCounts;
  /** In a comparison: the replies to the requests that the other side answered too. */
  paired?: EndCounts;
}

export interface Shift {
  end: End;
  is: "more" | "fewer";
}

export interface ResentComparison {
  verdict: "better" | "worse" | "mixed" | "no clear change" | "too few replies" | "not comparable";
  /** The shares that differ by more than luck explains. */
  shifts: Shift[];
  /** Requests that both sides answered, and the rest. Each sample counts as one. */
  compared: number;
  leftOut: number;
}

const ALL_ENDS = Object.keys(ENDS) as End[];
const COMPARED = ["valid", "repaired", "refused", "unchecked", "noCall"] as const;

export const CHANCE_ALONE =
  "Requests that were picked because they failed do better the next time by chance alone, so do not compare this with the log.";

export function readResent(value: unknown): Resent | undefined {
  if (!isObject(value) || !isObject(value.ends)) return undefined;
  const { ends, paired } = value;
  const count = (written: unknown): number =>
    Number.isSafeInteger(written) ? Math.max(0, Number(written)) : 0;
  return {
    change: nonEmpty(value.change),
    baseline: nonEmpty(value.baseline),
    requests: count(value.requests),
    samples: count(value.samples),
    ends: endCounts((end) => count(ends[end])),
    paired: isObject(paired) ? endCounts((end) => count(paired[end])) : undefined,
  };
}

export function endCounts(countOf: (end: End) => number): EndCounts {
  return Object.fromEntries(ALL_ENDS.map((end) => [end, countOf(end)])) as EndCounts;
}

/** A request that failed has no reply, and so is in no rate. */
export function repliesOf({ failed: _failed, ...replies }: EndCounts): number {
  return Object.values(replies).reduce((sum, count) => sum + count);
}

function shareOfReplies(ends: EndCounts, end: End): Share | undefined {
  const calls = repliesOf(ends);
  return end === "failed" || calls === 0 ? undefined : { count: ends[end], calls };
}

/** The table of some runs' replies, with a cell for each run. */
export function replyRows(
  sides: readonly Resent[],
): { end: End; label: string; cells: (Share | number)[] }[] {
  const counts = shownCounts(sides);
  const hasUnchecked = counts.some(({ unchecked }) => unchecked > 0);
  return ALL_ENDS.filter((end) => end !== "unchecked" || hasUnchecked).map((end) => ({
    end,
    label: ENDS[end],
    cells: counts.map((ends) => shareOfReplies(ends, end) ?? ends[end]),
  }));
}

export function lacksReplies({ ends, requests, samples }: Resent): boolean {
  return repliesOf(ends) < requests * samples;
}

/** The counts that a table shows for each side: in a comparison, its rates are of the pairs alone. */
function shownCounts(sides: readonly Resent[]): EndCounts[] {
  return sides.map(({ ends, paired }) =>
    paired && sides.length > 1 ? { ...paired, failed: ends.failed } : ends,
  );
}

/** A side whose hardest requests failed would look better, so only those count that both answered. */
export function compareResent(unchanged: Resent, changed: Resent): ResentComparison {
  const total = changed.requests * changed.samples;
  const sides = [unchanged, changed];
  const [before, after] = shownCounts(sides);
  // Without pairs, only full counts are known to be of the same requests.
  if (!before || !after || sides.some((side) => !side.paired && lacksReplies(side)))
    return { verdict: "not comparable", shifts: [], compared: 0, leftOut: total };
  const compared = Math.min(repliesOf(before), repliesOf(after));
  return { ...compareEnds(before, after), compared, leftOut: Math.max(0, total - compared) };
}

/** By reply and not by call, since a change can also stop the model from calling at all. */
function compareEnds(
  unchanged: EndCounts,
  changed: EndCounts,
): Pick<ResentComparison, "verdict" | "shifts"> {
  const chances = new Map<Shift, number>();
  for (const end of COMPARED) {
    const [before, after] = [shareOfReplies(unchanged, end), shareOfReplies(changed, end)];
    if (!before || !after || before.count + after.count === 0) continue;
    const is = after.count / after.calls > before.count / before.calls ? "more" : "fewer";
    chances.set({ end, is }, chanceOfDifference(before, after));
  }
  const standing = significant(chances);
  const shifts = [...chances.keys()].filter((shift) => standing.has(shift));
  if (shifts.length === 0) {
    const isEnough = Math.min(repliesOf(unchanged), repliesOf(changed)) >= ENOUGH_CALLS;
    return { verdict: isEnough ? "no clear change" : "too few replies", shifts };
  }
  const has = (end: End, is: Shift["is"]): boolean =>
    shifts.some((shift) => shift.end === end && shift.is === is);
  const gains = has("valid", "more") || has("refused", "fewer");
  const loses =
    has("valid", "fewer") ||
    has("refused", "more") ||
    has("unchecked", "more") ||
    has("noCall", "more");
  return { verdict: gains === loses ? "mixed" : gains ? "better" : "worse", shifts };
}

/** `Better: more replies with only valid calls, fewer with a refused call.` */
export function describeComparison({ verdict, shifts, compared }: ResentComparison): string {
  if (verdict === "not comparable")
    return "Not comparable: these runs do not say which requests both sides answered. Ask again.";
  if (compared === 0) return "Nothing to compare: no request was answered by both sides.";
  if (verdict === "too few replies") return "Too few replies to tell. Take more samples.";
  if (verdict === "no clear change") return "No clear change: luck could explain the difference.";
  const listed = shifts.map(
    ({ end, is }, at) =>
      `${is}${at === 0 ? " replies" : ""} ${end === "unchecked" ? "" : "with "}${ENDS[end].toLowerCase()}`,
  );
  return `${{ better: "Better", worse: "Worse", mixed: "Mixed" }[verdict]}: ${listed.join(", ")}.`;
}

export function describeLeftOut({ compared, leftOut }: ResentComparison): string | undefined {
  return compared > 0 && leftOut > 0
    ? `The rates are of the ${plural(compared, "request")} that both sides answered. Left out: ${leftOut} of ${compared + leftOut}.`
    : undefined;
}

/** What a run's counts of calls cannot show. */
export function describeGaps({ ends, requests, samples }: Resent): string[] {
  const unsent = requests * samples - repliesOf(ends) - ends.failed;
  return [
    ends.noCall > 0 && `${ends.noCall} with no call`,
    ends.failed > 0 && `${plural(ends.failed, "request")} failed`,
    unsent > 0 && `${unsent} not answered`,
  ].filter((gap) => gap !== false);
}
