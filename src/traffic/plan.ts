import type { Plan } from "../apis/api";
import type { Attempt } from "./attempt";

/**
 * The one reply that the agent gets for all the attempts, as changes to one of them. A stream goes on
 * from the first, of whose text the agent has `passedText` characters. Undefined if nothing changes.
 */
export function planFor(
  attempts: readonly [Attempt, ...Attempt[]],
  passedText: number,
): { base: Attempt; plan: Plan } | undefined {
  const [first] = attempts;
  const last = attempts.at(-1) ?? first;
  if (last === first && !first.needsRewriting) return undefined;
  const entries = last.entries();
  if (first.isOnlyText && entries.length === 0) {
    // What looked like a call may have been an example, and is then a part of the answer.
    return {
      base: first,
      plan: {
        entries,
        keep: Infinity,
        moreText: "",
        stop: first.summary.stop,
        endsAs: undefined,
        usage: undefined,
      },
    };
  }

  const base = first.received.text === undefined ? first : last;
  const words = last.isOnlyText ? last.summary.answer : last.words;
  const kept = base === last ? words : first.words;
  const keep = base.summary.answer === kept ? Infinity : Math.max(passedText, kept.length);
  const moreText = base === last ? "" : newText(kept, words, entries.length > 0);
  const has = (test: (call: Attempt["calls"][number]) => boolean): boolean => last.calls.some(test);
  const endsAs = has(({ fate }) => fate === "cut-off")
    ? "cut-off"
    : has(({ sent }) => sent.inText === "recovered")
      ? "calls"
      : undefined;
  const usage = base === last ? undefined : last.summary.usage;
  return { base, plan: { entries, keep, moreText, stop: last.summary.stop, endsAs, usage } };
}

/** Beside calls, a retry's text mostly says again what the first has said. With none, it is the answer. */
function newText(said: string, text: string, hasCalls: boolean): string {
  if (said.trim() === "") return text;
  if (hasCalls || text === "") return "";
  return text.startsWith(said) ? text.slice(said.length) : `\n\n${text}`;
}
