import { loneCallStart } from "./loneCall";
import { mayHoldCall } from "./markup";
import { otherCallEnding } from "./otherSyntax";
import type { OfferedTools, Span, TextCall } from "./template";
import { endOfText, type Fence, type Passage, type Stretch } from "./textEnd";
import { LOOKBEHIND, placeAfter, START, tokenAt, unfinishedAt } from "./tokens";

export { CALL_MARKUP } from "./markup";

export type TextCalls =
  /** No call, or one in the middle of prose, in inline code, or in a fence beside prose. */
  | { is: "none" }
  /**
   * Whole calls end the text, and their markup begins at `start`. Thinking does not count as prose.
   * `inThinking` says that they end a block of thinking, with no text after it.
   */
  | { is: "calls"; calls: TextCall[]; afterProse: boolean; inThinking: boolean; start: number }
  | {
      is: "broken";
      why: "broken" | "other-syntax" | "fenced";
      name: string | undefined;
      span: Span;
    };

/** Reads the calls that a server's parser left at the end of a reply's text. */
export function readTextCalls(text: string, tools: OfferedTools): TextCalls {
  const result = mayHoldCall(text) ? readReply(text, tools, true) : NONE;
  // Llama also puts its tag before an answer in JSON or code, which names no tool.
  const isUnnamed = result.is === "broken" && result.name === undefined;
  return isUnnamed && text.startsWith("<|python_tag|>", result.span[0]) ? NONE : result;
}

const HEAD_LENGTH = 200;

/** Follows a text as it arrives, to say how much of it can be no part of a recovered call. */
export class CallTextStream {
  private text = "";
  /** The text not yet read, after a little that was. Slicing all the text would copy it each time. */
  private window = "";
  private windowStart = 0;
  private read = 0;
  private place = START;
  private heldFrom: number | undefined = undefined;
  private retryAt = 0;
  private released = 0;
  /** The reply's first characters, which decide whether all of it may be one call in plain JSON. */
  private head = "";

  constructor(private readonly tools: OfferedTools) {}

  /** How much of all the text so far is safe to pass on. It never decreases. */
  push(piece: string): number {
    this.text += piece;
    this.window += piece;
    if (this.head.length < HEAD_LENGTH) this.head += piece.slice(0, HEAD_LENGTH);
    if (this.text.length >= this.retryAt) this.advance();
    const safe = Math.min(this.heldFrom ?? this.read, loneCallStart(this.head) ?? Infinity);
    this.released = Math.max(this.released, safe);
    return this.released;
  }

  end(): TextCalls {
    return readTextCalls(this.text, this.tools);
  }

  private advance(): void {
    const { window, windowStart, tools } = this;
    const limit = unfinishedAt(window, this.read - windowStart);
    for (;;) {
      const token = tokenAt(window, this.read - windowStart, this.place, tools, limit);
      if (!token) break;
      if (token.is === "prose" || token.is === "fence") this.heldFrom = undefined;
      if (token.is === "opener" || token.is === "calls" || token.is === "failed") {
        this.heldFrom ??= this.read;
      }
      this.place = placeAfter(this.place, token, window);
      this.read = windowStart + token.span[1];
    }
    this.windowStart = Math.max(0, this.read - LOOKBEHIND);
    this.window = window.slice(this.windowStart - windowStart);
    // An unfinished call is read again from its start, so a long one waits until it has grown.
    const unread = this.text.length - this.read;
    this.retryAt = this.text.length + (unread > 64 ? unread >> 3 : 0);
  }
}

const NONE: TextCalls = { is: "none" };

function readReply(text: string, tools: OfferedTools, opensFences: boolean): TextCalls {
  const { answer, thought } = endOfText(text, tools);
  const isSilent = !answer.hasProse && !answer.hasFence && !answer.stretch;
  const passage = thought && isSilent ? thought : answer;
  const { stretch, fence, abandoned } = passage;
  if (stretch) return resultOf(stretch, passage, passage === thought);
  if (abandoned && isOnlyFenceEnd(text, abandoned.span)) {
    return { is: "broken", why: "fenced", name: abandoned.calls[0]?.name, span: abandoned.span };
  }
  if (!fence) return readTail(text, passage, tools);
  return opensFences ? readFence(text, fence, passage, passage === answer, tools) : NONE;
}

function readFence(
  text: string,
  fence: Fence,
  passage: Passage,
  isAnswer: boolean,
  tools: OfferedTools,
): TextCalls {
  // A fence that is never closed may be a slip, and one that is labelled as a call is no example.
  const isLabelled = /^(?:tool|function)_(?:code|calls?|use)$/.test(fence.label);
  const isAlone = !passage.hasProse && isAnswer;
  if (fence.isClosed && !isAlone && !isLabelled) return NONE;
  const inside = readReply(text.slice(...fence.inside).replace(/```$/, ""), tools, false);
  if (inside.is === "none" && !isLabelled) return NONE;
  const name =
    inside.is === "calls"
      ? inside.calls[0]?.name
      : inside.is === "broken"
        ? inside.name
        : undefined;
  return { is: "broken", why: "fenced", name, span: [fence.start, passage.tail[1]] };
}

/** Calls and the end of a fence, with nothing before them, are a fence that lost its first line. */
function isOnlyFenceEnd(text: string, [start, end]: Span): boolean {
  return text.slice(end).trim() === "```" && text.slice(0, start).trim() === "";
}

function resultOf(stretch: Stretch, passage: Passage, inThinking: boolean): TextCalls {
  const { calls, failure, waiting, span } = stretch;
  // To run the last calls without one that stands before them would drop a step.
  if (failure || waiting || calls.length === 0 || passage.holdsCall) {
    return { is: "broken", why: "broken", name: failure?.name ?? calls[0]?.name, span };
  }
  const afterProse = !inThinking && (passage.hasProse || passage.hasFence);
  return { is: "calls", calls, afterProse, inThinking, start: span[0] };
}

/** What looks like prose at the end may be the rest of a call that could not be read. */
function readTail(text: string, { tail, abandoned }: Passage, tools: OfferedTools): TextCalls {
  const written = text.slice(...tail).trimEnd();
  const end = tail[0] + written.length;
  const oneLineFence = /^```\w* ?([^`\n]+)```$/.exec(written)?.[1];
  const other = otherCallEnding(oneLineFence?.trim() ?? written, tools);
  if (
    abandoned &&
    (abandoned.failure || abandoned.waiting || !other) &&
    runsToEnd(text, abandoned, end)
  ) {
    const name = abandoned.failure?.name ?? abandoned.calls[0]?.name ?? other?.name;
    return { is: "broken", why: "broken", name, span: [abandoned.span[0], end] };
  }
  return other
    ? { is: "broken", why: "other-syntax", name: other.name, span: [tail[0] + other.start, end] }
    : NONE;
}

/** Punctuation and stray tags, with no word of prose. */
const DEBRIS = /^(?:[\s.,;"'>)}\]]|<[^\s<>]{1,40}(?:>|$)|\[\/?[A-Z_]{1,40}\])*$/;

function runsToEnd(text: string, { span, calls, failure, waiting }: Stretch, end: number): boolean {
  const rest = text.slice(span[1], end).trim();
  // Prose that mentions a tag has it inside a line, and goes on in sentences.
  const startsLine = /^$|[\n>\]]/.test(text.charAt(span[0] - 1));
  if (calls.length > 0 && !failure && !waiting) {
    return rest.length <= 200 && DEBRIS.test(rest) && (startsLine || rest.includes("<"));
  }
  const standsApart = startsLine || failure?.name !== undefined;
  const isOneParagraph = !rest.includes("\n\n");
  return /[>}]$/.test(rest)
    ? standsApart || isOneParagraph
    : standsApart && isOneParagraph && !/[.!?:`。]$/.test(rest);
}
