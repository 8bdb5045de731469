import { plural } from "../../core/json";
import { CAUSES, type Cause } from "../findings/occurrence";
import { chanceOfDifference, ENOUGH_CALLS, percent, significant } from "../rates";
import type { CauseRate } from "./measures";

export interface Limit {
  cause: Cause;
  /** As it was written, such as `5%` or `3`. */
  most: string;
}

/** One line of a gate's answer. */
export interface GateCheck {
  is: "worse" | "unknown" | "better" | "fine";
  cause?: Cause;
  tool?: string;
  why: string;
}

export const LIMIT_RULE = `takes CAUSE=COUNT or CAUSE=SHARE%, with one of ${CAUSES.join(", ")}`;

export function parseLimit(written: string): Limit | undefined {
  const [, name, most] = /^([\w-]+)=(\d+|\d*\.?\d+%)$/.exec(written) ?? [];
  const cause = CAUSES.find((known) => known === name);
  return cause && most ? { cause, most } : undefined;
}

export function checkLimit({ cause, most }: Limit, measures: readonly CauseRate[]): GateCheck {
  const own = measures.filter((measure) => measure.cause === cause);
  const all = own.find(({ tool }) => tool === undefined);
  if (!all) return { is: "unknown", cause, why: "The runs hold nothing that could show it." };
  const isOver = most.endsWith("%")
    ? all.count * 100 > Number.parseFloat(most) * all.calls
    : all.count > Number(most);
  const [worst] = own
    .filter(({ tool, count }) => tool && count > 0)
    .sort((a, b) => b.count - a.count);
  const why = `${describe(all)}, ${isOver ? "over" : "within"} the limit of ${most}.`;
  if (!isOver) return { is: "fine", cause, why };
  return {
    is: "worse",
    cause,
    why: worst ? `${why} Most are of ${worst.tool}: ${describe(worst)}.` : why,
  };
}

/** Each cause is tested for all tools and for each, with one 5% risk for all the tests together. */
export function compare(before: readonly CauseRate[], now: readonly CauseRate[]): GateCheck[] {
  const pairs = now.flatMap((measure) => {
    const earlier = before.find(
      ({ cause, tool }) => cause === measure.cause && tool === measure.tool,
    );
    return earlier ? { earlier, measure } : [];
  });
  const struck = pairs.filter(({ earlier, measure }) => earlier.count + measure.count > 0);
  const changed = significant(
    new Map(struck.map((pair) => [pair, chanceOfDifference(pair.earlier, pair.measure)])),
  );
  const checks = Array.from(changed, ({ earlier, measure }): GateCheck => {
    const { cause, tool, count, calls } = measure;
    const is = count * earlier.calls > earlier.count * calls ? "worse" : "better";
    return { is, cause, tool, why: `${describe(measure)}, from ${describe(earlier)}.` };
  });
  const doubts = doubtsOf(before, now);
  if (checks.length + doubts.length > 0) return [...checks, ...doubts];
  return [{ is: "fine", why: "No cause differs from the baseline by more than chance." }];
}

/** A run whose calls go unchecked or unanswered has no failures to count, and is no better for that. */
function doubtsOf(before: readonly CauseRate[], now: readonly CauseRate[]): GateCheck[] {
  const lost = before.filter(
    ({ cause, tool }) => tool === undefined && !now.some((measure) => measure.cause === cause),
  );
  const isSmall = [before, now].some((side) =>
    side.every(({ of, calls }) => of === "request" || calls < ENOUGH_CALLS),
  );
  const why = "The baseline could show it, and these runs cannot.";
  const tooFew: GateCheck = {
    is: "unknown",
    why: `Each side needs at least ${ENOUGH_CALLS} calls.`,
  };
  return isSmall ? [tooFew] : lost.map(({ cause }) => ({ is: "unknown", cause, why }));
}

function describe({ count, calls, of }: CauseRate): string {
  return `${count} of ${plural(calls, of)} (${percent(count / calls)})`;
}
