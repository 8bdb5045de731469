import { isObject, valueAt } from "../../core/json";
import type { Exchange } from "../../formats/exchange";
import type { FoundCall } from "../../formats/format";
import { digestOfCall, hashJson } from "../../json/hash";

/**
 * The numbers by which the calls of one exchange are known again elsewhere. A call is "made" where a
 * response has it, and "quoted" where a request's conversation does. Two copies that share a key are
 * one call.
 */
export class CallKeys {
  readonly quoted: FoundCall[];
  private openingKey: number | undefined;
  private readonly occurrences = new Map<number, number>();

  constructor(
    private readonly exchange: Exchange,
    /** Tells this file from the others. */
    private readonly file: string,
  ) {
    this.quoted = exchange.calls.filter(({ message }) => message !== undefined);
  }

  /** Whether its conversation ends in the model's turn, as a training example does and a request does not. */
  get isTranscript(): boolean {
    const { conversation = [], hasResponse, isTranscript } = this.exchange;
    const role = valueAt(conversation.at(-1), ["role"]);
    const endsInCall = this.quoted.at(-1)?.message === conversation.length - 1;
    return !hasResponse && (isTranscript || role === "assistant" || role === "model" || endsInCall);
  }

  /** The one key that nearly every quoted call is found by. */
  likeliest(call: FoundCall, hasOwnId: boolean): number {
    return hasOwnId ? byId(call) : hashJson("file", this.file, digestOfCall(call));
  }

  /** What leads to a made call from its quotes. `nth` counts the calls of its conversation. */
  ofResponseCall(call: FoundCall, nth: number, hasOwnId: boolean, acrossFiles: boolean): number[] {
    const content = digestOfCall(call);
    const inFile = hashJson("file", this.file, content);
    const { conversation } = this.exchange;
    // A gateway may rewrite an id before the call is quoted.
    if (hasOwnId)
      return [byId(call), conversation ? this.atPlace("content", nth, content) : inFile];
    if (!acrossFiles) return [inFile];
    return [
      inFile,
      conversation ? hashJson("opening", this.opening, content) : withId(call, content),
    ];
  }

  /** For a call whose arguments an agent may replace before it quotes them, as it does broken JSON. */
  ofAltered({ id, name }: FoundCall, nth: number): number {
    return this.atPlace(`${id} ${name.toLowerCase()}`, nth, 0);
  }

  /** The same where the response shows no conversation: only `{}` is taken for broken JSON. */
  ofEmptied(call: FoundCall): number {
    return hashJson("file", this.file, digestOfCall({ ...call, arguments: "{}" }));
  }

  /** Every key that this quote's made call may have left. */
  linksToResponse(call: FoundCall, nth: number, hasOwnId: boolean, acrossFiles: boolean): number[] {
    const content = digestOfCall(call);
    const keys = [
      hashJson("file", this.file, content),
      this.atPlace("content", nth, content),
      hasOwnId ? byId(call) : this.ofAltered(call, nth),
    ];
    if (acrossFiles) keys.push(hashJson("opening", this.opening, content), withId(call, content));
    return keys;
  }

  /** What other quotes of the call have too. To be asked once for each, in their order. */
  ofQuote(call: FoundCall, hasOwnId: boolean): number[] {
    const sent = withId(call, digestOfCall(call));
    // Examples in a training set often start alike, and are different conversations.
    if (this.isTranscript)
      return hasOwnId ? [this.numbered(hashJson(this.opening, this.exchange.task, sent))] : [];
    const inConversation = (key: number): number =>
      this.numbered(hashJson("quote", this.opening, key));
    return hasOwnId ? [this.numbered(sent), inConversation(byId(call))] : [inConversation(sent)];
  }

  /** The turn that follows the first `count` quoted calls. */
  turnAfter(count: number): number {
    const last = this.quoted[count - 1];
    return this.atPlace("turn", count, last ? digestOfCall(last) : 0);
  }

  /** The turn in which a quoted call was made. The Responses API has an item for each parallel call. */
  turnOf(nth: number): number {
    const messageOf = (at: number): number => this.quoted[at]?.message ?? 0;
    let first = nth;
    while (first > 0 && messageOf(first) - messageOf(first - 1) <= 1) first--;
    return this.turnAfter(first);
  }

  private atPlace(label: string, nth: number, key: number): number {
    return hashJson(label, this.opening, nth, key);
  }

  private numbered(key: number): number {
    const before = this.occurrences.get(key) ?? 0;
    this.occurrences.set(key, before + 1);
    return hashJson("occurrence", before, key);
  }

  /** What the user said before the first call. System prompts hold the time, and results get trimmed. */
  get opening(): number {
    this.openingKey ??= hashJson(
      this.exchange.conversation
        ?.slice(0, this.quoted[0]?.message)
        .filter(isUserMessage)
        .map(messageContent),
    );
    return this.openingKey;
  }
}

function byId({ id, name }: FoundCall): number {
  return hashJson(id, name.toLowerCase(), "id");
}

function withId({ id = "" }: FoundCall, content: number): number {
  return hashJson(id, content);
}

function isUserMessage(message: unknown): boolean {
  if (!isObject(message)) return true;
  return message.role === undefined ? message.type !== "reasoning" : message.role === "user";
}

/** A client marks the last message for the cache, and may turn its text into a block to do so. */
function messageContent(message: unknown): unknown {
  const content = valueAt(message, ["content"]);
  if (typeof content === "string") return [content];
  if (!Array.isArray(content)) return message;
  return content
    .filter((block) => !valueAt(block, ["cachePoint"]))
    .map((block) => (isObject(block) ? (block.text ?? { ...block, cache_control: null }) : block));
}
