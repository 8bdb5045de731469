import type { OfferedTools, Span, TextCall } from "./template";
import { placeAfter, START, type TemplateToken, tokenAt } from "./tokens";

/** Calls and their markup, with no prose between them. */
export interface Stretch {
  span: Span;
  calls: TextCall[];
  /** Set if something in it is not a whole call. */
  failure: { name: string | undefined } | undefined;
  /** An opener still waits for its call. */
  waiting: boolean;
}

export interface Fence {
  label: string;
  start: number;
  inside: Span;
  isClosed: boolean;
}

/** What the answer, or one block of thinking, holds so far. */
export interface Passage {
  /** The stretch or the fence that it ends in. */
  stretch: Stretch | undefined;
  fence: Fence | undefined;
  hasProse: boolean;
  hasFence: boolean;
  /** The prose and markup after the last fence. */
  tail: Span;
  /** The last stretch that prose or a fence followed. */
  abandoned: Stretch | undefined;
  /** A call, or the end of one, stands in the prose. */
  holdsCall: boolean;
}

export interface TextEnd {
  answer: Passage;
  /** The last block of thinking, if no answer follows it. */
  thought: Passage | undefined;
}

/** Reads a reply's text through, and keeps what decides how it ends. */
export function endOfText(text: string, tools: OfferedTools): TextEnd {
  let answer = passageAt(0);
  let thought: Passage | undefined;
  let place = START;
  let hasThought = false;
  let isFinal = false;
  for (let token = tokenAt(text, 0, place, tools); token; ) {
    const { is, span } = token;
    if (is === "think" && !place.thinking) {
      thought = passageAt(span[1]);
      // A stream has let these calls go by the time that the thinking ends.
      if (answer.stretch) answer.stretch.failure ??= { name: undefined };
    } else if (is === "think-end" && !hasThought) {
      // Many templates open the thinking in the prompt, so only its end is in the reply.
      thought = answer;
      answer = passageAt(span[1]);
    } else if (is === "final") {
      isFinal = true;
    } else if (is !== "space" && !THINKING_MARKS.has(is)) {
      add(place.thinking && thought ? thought : answer, token);
      if (!place.thinking) thought = undefined;
    }
    hasThought ||= is === "think" || is === "think-end";
    place = placeAfter(place, token, text);
    token = tokenAt(text, span[1], place, tools);
  }
  // Harmony's final channel is for the user, so what looks like a call there may be the answer.
  if (isFinal && answer.stretch) answer.stretch.failure ??= { name: undefined };
  return { answer, thought };
}

const THINKING_MARKS = new Set<TemplateToken["is"]>([
  "think",
  "think-end",
  "message-end",
  "filler",
]);

function passageAt(start: number): Passage {
  return {
    stretch: undefined,
    fence: undefined,
    hasProse: false,
    hasFence: false,
    tail: [start, start],
    abandoned: undefined,
    holdsCall: false,
  };
}

function add(passage: Passage, token: TemplateToken): void {
  const [start, end] = token.span;
  if (token.is === "code" || token.is === "fence-end") {
    if (passage.fence && token.is === "code") passage.fence.inside[1] = end;
    if (passage.fence && token.is === "fence-end") passage.fence.isClosed = true;
    passage.tail = [end, end];
    return;
  }
  const { tail } = passage;
  passage.tail = [tail[0] === tail[1] ? start : tail[0], end];
  passage.fence = undefined;
  if (token.is === "fence") {
    leaveStretch(passage);
    passage.hasFence = true;
    passage.fence = { label: token.label, start, inside: [end, end], isClosed: false };
  } else if (token.is === "prose") {
    leaveStretch(passage);
    passage.hasProse = true;
  } else if (token.is === "closer" && !passage.stretch) {
    passage.holdsCall ||= passage.hasProse || passage.hasFence;
  } else {
    passage.stretch ??= { span: [start, end], calls: [], failure: undefined, waiting: false };
    const { stretch } = passage;
    stretch.span[1] = end;
    stretch.waiting = token.is === "opener";
    if (token.is === "failed") stretch.failure ??= { name: token.name };
    if (token.is === "calls") for (const call of token.calls) stretch.calls.push(call);
  }
}

function leaveStretch(passage: Passage): void {
  const { stretch } = passage;
  if (!stretch) return;
  passage.holdsCall ||= stretch.calls.length > 0 || stretch.failure?.name !== undefined;
  passage.abandoned = stretch;
  passage.stretch = undefined;
}
