import { Recent } from "../../../core/collections";
import { isBlank, isObject, valueAt } from "../../../core/json";
import type { Exchange } from "../../../formats/exchange";
import type { FoundCall, LoggedTurn } from "../../../formats/format";
import { offerOf } from "../../../formats/replyText";
import { type FoundResult, resultsIn } from "../../../formats/results";
import { hashJson } from "../../../json/hash";
import { CallKeys, contentOf } from "../callKeys";

/** What tells one call from the others at its place. An agent may alter its arguments, and a gateway its id. */
export interface CallMark {
  id: number;
  content: number;
}

/** A turn whose request shows where it stands in its conversation. */
export interface RequestTurn extends LoggedTurn {
  /** What the user said before the first call. */
  opening: number;
  /** How many calls and messages came before it. */
  callsBefore: number;
  messagesBefore: number;
  /** The last call before it. */
  previous: CallMark | undefined;
  /** The results of the turn before it. */
  previousResults: FoundResult[];
  /** Since the last call, the model has answered and a user has had it go on. */
  isResumed: boolean;
  /** Its calls, as the next request will quote them. */
  marks: CallMark[];
  /** False for a request whose reply is not in the log. */
  hasReply: boolean;
  /** Its request offers tools, and lets the model call them. */
  mayCall?: boolean;
}

/** More requests than are under way at once. */
const MAX_NAMED_REQUESTS = 1000;

/** Gives the calls of one request log their turns, and the quoted ones their results. */
export class RequestTurns {
  /** The turn of the last request, unless another request was under way beside it. */
  private current: RequestTurn | undefined;
  private unanswered = 0;
  /** The requests that their log gives an id. */
  private readonly named = new Recent<string, RequestTurn>(MAX_NAMED_REQUESTS);

  /** Returns the turn that the exchange's request asks for. */
  read(exchange: Exchange): RequestTurn | undefined {
    const { conversation, hasResponse, requestId, request, definitions } = exchange;
    if (!conversation) {
      const named = requestId === undefined ? undefined : this.named.get(requestId);
      const isOver = this.addReply(exchange, named ?? this.current) || exchange.hasFailed;
      if (isOver) this.unanswered = Math.max(0, this.unanswered - 1);
      return undefined;
    }
    const keys = new CallKeys(exchange, "");
    const turn = this.readHistory(conversation, keys);
    turn.mayCall = definitions.length > 0 && !(request && offerOf(request).choice === "none");
    if (keys.isTranscript) {
      const isAnswered = keys.quoted.at(-1)?.message !== conversation.length - 1;
      return isAnswered ? Object.assign(turn, { hasReply: true, isFinished: true }) : undefined;
    }
    if (hasResponse) this.addReply(exchange, turn);
    else if (requestId !== undefined) this.named.set(requestId, turn);
    this.current = !hasResponse && this.unanswered++ === 0 ? turn : undefined;
    return turn;
  }

  /** Gives the turn that follows the whole history. */
  private readHistory(messages: readonly unknown[], { quoted, opening }: CallKeys): RequestTurn {
    const resultsFrom = (start: number, end: number): FoundResult[] =>
      messages.slice(start, end).filter(isObject).flatMap(resultsIn);
    let calls: FoundCall[] = [];
    const begin = (callsBefore: number, messagesBefore: number): RequestTurn => {
      const last = calls.at(-1);
      const start = (last?.message ?? messagesBefore) + 1;
      const previousResults = resultsFrom(start, messagesBefore);
      giveResults(calls, previousResults);
      calls = [];
      return {
        opening,
        callsBefore,
        messagesBefore,
        previous: last && this.markOf(last),
        previousResults,
        isResumed: holdsAnswer(messages.slice(start, messagesBefore)),
        marks: [],
        hasReply: false,
      };
    };
    let turn: RequestTurn | undefined;
    for (const [nth, call] of quoted.entries()) {
      const at = call.message ?? 0;
      // The Responses API has an item for each parallel call, and for the model's words between them.
      const between = messages.slice((calls.at(-1)?.message ?? at) + 1, at);
      if (!turn || !between.every(isModelItem)) turn = begin(nth, at);
      this.addCall(turn, call);
      calls.push(call);
    }
    return begin(quoted.length, messages.length);
  }

  /** Whether the exchange holds any of a reply. */
  private addReply({ calls, texts, tokens }: Exchange, turn: RequestTurn | undefined): boolean {
    const made = calls.filter((call) => call.message === undefined && !call.alternative);
    const [text] = texts;
    if (!turn) return made.length > 0 || text !== undefined;
    turn.tokens ??= tokens;
    for (const call of made) if (!call.turn) this.addCall(turn, call);
    if (text) {
      turn.hasReply = true;
      turn.isFinished = text.ending === "finished" && !text.hasCalls && !isBlank(text.answer);
    }
    return made.length > 0 || text !== undefined;
  }

  private addCall(turn: RequestTurn, call: FoundCall): void {
    call.turn = turn;
    turn.hasReply = true;
    turn.hasCalls = true;
    if (!call.inText) turn.marks.push(this.markOf(call));
  }

  private markOf(call: FoundCall): CallMark {
    return { id: hashJson(call.id ?? "", call.name), content: contentOf(call) };
  }
}

export function isRequestTurn(turn: LoggedTurn): turn is RequestTurn {
  return "opening" in turn;
}

/** In their order, since some servers give all the calls of a reply one id. */
export function giveResults(
  calls: readonly Pick<FoundCall, "id" | "result">[],
  results: readonly FoundResult[],
): void {
  const left = [...results];
  for (const call of calls) {
    const at = left.findIndex(({ id }) => id === call.id);
    const [found] = at < 0 ? [] : left.splice(at, 1);
    call.result ??= found?.result;
  }
}

function isModelItem(item: unknown): boolean {
  return isObject(item) && (item.type === "reasoning" || item.role === "assistant");
}

function holdsAnswer(messages: readonly unknown[]): boolean {
  const roles = messages.map((message) => valueAt(message, ["role"]));
  return roles.some(
    (role, at) => (role === "assistant" || role === "model") && roles[at + 1] === "user",
  );
}
