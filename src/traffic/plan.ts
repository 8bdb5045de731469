import type { Rewrite } from "../apis/api";
import type { Attempt } from "./attempt";
import { blocksFor, type Delivery, needsStandIn } from "./delivery";

/**
 * The one reply that the agent gets for all the attempts, as changes to one of them. A stream goes on
 * from the first, of whose text the agent has `passedText` characters. Undefined if nothing changes.
 */
export function planFor(
  { attempts, last, shown, calls }: Delivery,
  passedText: number,
): { base: Attempt; plan: Rewrite } | undefined {
  const [first = last] = attempts;
  if (attempts.length === 1 && !needsRewriting(first)) return undefined;
  const { summary } = last;
  const base = first.isStream ? first : shown;
  // A reply that broke off stays a failure, with no stand-in that the agent would go on from.
  const delivered = summary.stop ? calls : calls.filter((call) => !needsStandIn(call));
  const plan: Rewrite = {
    callBlocks: blocksFor(first.request, delivered),
    keep: Infinity,
    moreText: "",
    moreReasoning: attempts
      .filter((attempt) => attempt === shown || calls.some((call) => attempt.calls.includes(call)))
      .flatMap((attempt) =>
        attempt === base || shown === first ? [] : (attempt.summary.reasoning ?? []),
      ),
    stop: summary.stop,
    endsInCalls:
      summary.ending === "finished" &&
      calls.some((call) => call.sent.inText || shown.generation || !shown.calls.includes(call)),
    usage: shown === first ? undefined : shown.reply.usage,
  };
  // What looked like a call may have been an example, and is then a part of the answer.
  if (
    first.isOnlyText &&
    !(first.refusal?.sent.inText === "announced" && last.isUsable) &&
    !first.generation &&
    calls.length === 0 &&
    first.reply.answer.trim() !== ""
  ) {
    return {
      base: first,
      plan: { ...plan, moreReasoning: [], stop: first.summary.stop, usage: undefined },
    };
  }

  const words = shown.isOnlyText ? shown.reply.answer : shown.words;
  const kept = base === shown ? words : first.words;
  if (base.reply.answer !== kept) plan.keep = Math.max(passedText, kept.length);
  if (base === shown) return { base, plan };
  plan.moreText = newText(kept, words, shown.calls.length > 0 && !shown.isOnlyText);
  if (shown.isStored) plan.stop = { ...plan.stop, id: shown.summary.id };
  return { base, plan };
}

/** A client that read its bytes would not get the calls that it is to get. */
function needsRewriting(attempt: Attempt): boolean {
  const { summary, reply, calls, isOnlyText, request } = attempt;
  if (attempt.generation) return true;
  if (!summary.canRewrite || isOnlyText) return false;
  return (
    reply.isMisjoined ||
    summary.isIrregular === true ||
    summary.callBlocks.filter(request.api.idOf).length !== calls.length ||
    calls.some((call) => call.fate === "repaired" || needsStandIn(call)) ||
    calls.some(({ call }) => request.mended?.alters(call.name))
  );
}

/** Beside calls, a retry's text mostly says again what the first has said. With none, it is the answer. */
function newText(said: string, text: string, hasCalls: boolean): string {
  if (said.trim() === "") return text;
  if (hasCalls || text === "") return "";
  return text.startsWith(said) ? text.slice(said.length) : `\n\n${text}`;
}
