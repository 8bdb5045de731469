import { plural } from "../../core/json";
import { CAUSES, type Cause } from "../findings/occurrence";
import {
  chanceOfDifference,
  designEffect,
  ENOUGH_CALLS,
  percent,
  type Share,
  significant,
} from "../rates";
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
  const all = measures.find((rate) => rate.cause === cause && rate.tool === undefined);
  if (!all) return { is: "unknown", cause, why: "The runs hold nothing that could show it." };
  const isOver = most.endsWith("%")
    ? (all.count * 100) / all.calls > Number.parseFloat(most)
    : all.count > Number(most);
  const why = `${describe(all)}, ${isOver ? "over" : "within"} the limit of ${most}.`;
  if (isOver) return { is: "worse", cause, why: why + mostOf(cause, measures) };
  return isMostlyUnseen(all) ? unseenCheck(all) : { is: "fine", cause, why };
}

function mostOf(cause: Cause, rates: readonly CauseRate[]): string {
  const [worst] = rates
    .filter((rate) => rate.cause === cause && rate.tool && rate.count > 0)
    .sort((a, b) => b.count - a.count);
  return worst ? ` Most are of ${worst.tool}: ${describe(worst)}.` : "";
}

function isMostlyUnseen({ unseen, calls }: CauseRate): boolean {
  return unseen > calls;
}

function unseenCheck({ cause, unseen, calls, of }: CauseRate): GateCheck {
  const lack = of === "result" ? "have no result" : "were not checked";
  return { is: "unknown", cause, why: `${unseen} of ${unseen + calls} calls ${lack}.` };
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
    new Map(struck.map((pair) => [pair, chanceOf(pair.earlier, pair.measure)])),
  );
  const checks = Array.from(changed, ({ earlier, measure }): GateCheck => {
    const { cause, tool, count, calls } = measure;
    const is = count * earlier.calls > earlier.count * calls ? "worse" : "better";
    const why = `${describe(measure)}, from ${describe(earlier)}.`;
    // A tool that the baseline lacks has no line of its own.
    return { is, cause, tool, why: is === "worse" && !tool ? why + mostOf(cause, now) : why };
  });
  const doubts = doubtsOf(before, now);
  if (checks.length + doubts.length > 0) return [...checks, ...doubts];
  return [{ is: "fine", why: "No cause differs from the baseline by more than chance." }];
}

function chanceOf(earlier: CauseRate, now: CauseRate): number {
  const effect = designEffect(earlier.parts, now.parts);
  const effective = ({ count, calls }: Share): Share => ({
    count: Math.round(count / effect),
    calls: Math.max(1, Math.round(calls / effect)),
  });
  return chanceOfDifference(effective(earlier), effective(now));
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
  if (isSmall) return [tooFew];
  const faded = now.filter(
    (rate) =>
      rate.tool === undefined &&
      isMostlyUnseen(rate) &&
      before.some((old) => old.cause === rate.cause && !old.tool && !isMostlyUnseen(old)),
  );
  return [
    ...lost.map(({ cause }): GateCheck => ({ is: "unknown", cause, why })),
    ...faded.map(unseenCheck),
  ];
}

function describe({ count, calls, of }: CauseRate): string {
  return `${count} of ${plural(calls, of)} (${percent(count / calls)})`;
}
