import { isObject, type JsonObject, nonEmpty, valueAt } from "../../core/json";
import type { ToolCall } from "../../core/types";
import type { LoggedTurn } from "../../formats/format";
import {
  type Message,
  messagesIn,
  roleOf,
  systemPromptOf,
  type Words,
  wordsIn,
} from "../../formats/messages";
import { referencesIn, storedNamesIn } from "../../formats/stored";
import { tokensOf, usageOf } from "../../formats/usage";
import type { StepPlace } from "./conversationLog";

/** A reply of a model, as a conversation holds it. */
export interface PlacedTurn extends LoggedTurn, StepPlace {
  /** Its calls, or their digests, where it was read from a later request. */
  quotedCalls?: readonly ToolCall[];
  quotedDigests?: number[];
  /** The ids of its items, where that request only refers to them. */
  references?: readonly string[];
  /** The error that it ended in. */
  failure?: Words;
  /** The entry that it belongs after, where a log has shown it late. */
  follows?: Message | PlacedTurn;
}

export interface HistorySource {
  items: readonly unknown[];
  /** For what stands outside the items, such as a system prompt. */
  request: JsonObject | undefined;
  callsAt(index: number): readonly ToolCall[];
  placeOf?(index: number): StepPlace;
}

/** A request's messages, as the model's replies and what lies between them. Each part is read when it is asked for. */
export class History {
  readonly system: string;
  /** What the user said before the first reply. */
  readonly opening: string;
  /** What the server keeps of it. */
  readonly stored: ReturnType<typeof storedNamesIn>;
  /** The items of each reply. */
  private readonly spans: [start: number, end: number][] = [];
  private readonly replies = new Map<number, PlacedTurn>();
  /** The messages after the last reply, which a branch needs again. */
  private tail: (Message & StepPlace)[] | undefined;

  constructor(private readonly source: HistorySource) {
    const { items, request } = source;
    this.stored = storedNamesIn(request);
    for (const [at, item] of items.entries()) {
      if (roleOf(item) !== "model") continue;
      const last = this.spans.at(-1);
      if (last?.[1] === at) last[1]++;
      else this.spans.push([at, at + 1]);
    }
    const first = items.slice(0, this.spans[0]?.[0]).flatMap(messagesIn);
    const said = (by: Message["is"]): string[] =>
      first.filter(({ is }) => is === by).map(({ text }) => text);
    this.system = [systemPromptOf(request), ...said("system")].filter(Boolean).join("\n\n");
    this.opening = said("user").join("\n");
  }

  get replyCount(): number {
    return this.spans.length;
  }

  get repliesRead(): Iterable<PlacedTurn> {
    return this.replies.values();
  }

  /** Counted from 1. */
  reply(nth: number): PlacedTurn {
    const reply = this.replies.get(nth) ?? this.readReply(nth);
    this.replies.set(nth, reply);
    return reply;
  }

  /** Up to the next reply. Those after reply 0 open the history, and leave out the system prompt. */
  messagesAfter(nth: number): (Message & StepPlace)[] {
    if (nth !== this.replyCount) return this.readMessages(nth);
    this.tail ??= this.readMessages(nth);
    return this.tail.map((message) => ({ ...message }));
  }

  private readMessages(nth: number): (Message & StepPlace)[] {
    const { items, placeOf } = this.source;
    const [start, end] = [this.spans[nth - 1]?.[1] ?? 0, this.spans[nth]?.[0] ?? items.length];
    return items
      .slice(start, end)
      .flatMap((item, at) =>
        messagesIn(item).map((message) => Object.assign(message, placeOf?.(start + at))),
      )
      .filter(({ is }) => nth > 0 || is !== "system");
  }

  private readReply(nth: number): PlacedTurn {
    const { items, callsAt, placeOf } = this.source;
    const [start = 0, end = 0] = this.spans[nth - 1] ?? [];
    const own = items.slice(start, end);
    const quotedCalls = own.flatMap((_item, at) => callsAt(start + at));
    const [first] = own;
    return {
      is: "reply",
      ...wordsIn(own),
      ...placeOf?.(start),
      model: nonEmpty(valueAt(first, ["model"])),
      tokens: isObject(first) ? tokensOf(usageOf(first)) : undefined,
      isFinished: true,
      quotedCalls,
      references: referencesIn(own),
    };
  }
}
