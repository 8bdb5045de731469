import type { HistoryPart, StoredCall, StoredHistory } from "../apis/storedHistory";
import { nonEmpty } from "../core/json";

/** A call in a history, with its result if it has one. */
export interface CallPair {
  call: StoredCall;
  /** The last part of its reply, which its result should follow. */
  replyEnd: HistoryPart;
  result?: HistoryPart;
}

/** Ids repeat and go missing, so a result answers the latest reply that waits for it. */
export function pairsIn(parts: readonly HistoryPart[], form: StoredHistory): CallPair[] {
  const { callId, resultId } = form.keys;
  const pairs: CallPair[] = [];
  /** The calls with no result so far, for each reply that has some. */
  let waiting: CallPair[][] = [];
  let calls: StoredCall[] = [];
  for (const [at, part] of parts.entries()) {
    calls.push(...part.calls);
    if (calls.length > 0 && (form.isReplyOnePart || parts[at + 1]?.role !== "model")) {
      const reply = calls.map((call) => ({ call, replyEnd: part }));
      for (const pair of reply) pairs.push(pair);
      waiting.push(reply);
      calls = [];
    }
    if (part.role !== "result") continue;
    const id = nonEmpty(part.value[resultId]);
    const idOf = ({ call }: CallPair): string | undefined => nonEmpty(call.block[callId]);
    const hasId = (pair: CallPair): boolean =>
      form.mayOmit && !(id && idOf(pair)) ? nameFits(pair.call, part) : idOf(pair) === id;
    const [only, rival] = waiting.at(-1) ?? [];
    const isPlain = only && !rival && only === pairs.at(-1) && !(id && idOf(only));
    const pair = waiting.findLast((reply) => reply.some(hasId))?.find(hasId) ?? (isPlain && only);
    if (!pair) continue;
    pair.result = part;
    waiting = waiting
      .map((reply) => reply.filter((other) => other !== pair))
      .filter((reply) => reply.length > 0);
  }
  return pairs;
}

function nameFits({ fields }: StoredCall, { value }: HistoryPart): boolean {
  return (value.name ?? value.tool_name ?? fields?.name) === fields?.name;
}
