import { TextCursor, token } from "./cursor";
import { deepseek, dsml } from "./deepseek";
import { gemma } from "./gemma";
import { glm } from "./glm";
import { harmony, ROLE } from "./harmony";
import { hermes } from "./hermes";
import { invoke } from "./invoke";
import { kimiK2, kimiK3 } from "./kimi";
import { llama } from "./llama";
import { minimaxM3 } from "./minimax";
import { mistral } from "./mistral";
import { qwen } from "./qwen";
import {
  AT_START,
  failed,
  type OfferedTools,
  type Span,
  type Template,
  type TemplateMatch,
} from "./template";

type Mark = "opener" | "closer" | "think" | "think-end" | "message-end" | "final" | "filler";

type Meaning =
  | TemplateMatch
  | { is: Mark | "space" | "code" }
  | { is: "fence"; label: string }
  | { is: "fence-end" };

export type TemplateToken = Meaning & { span: Span };

/** What the text so far leaves open. It is all that the next token depends on. */
export interface TokenState {
  /** The backticks or tildes of the open fence. */
  fence: string | undefined;
  thinking: boolean;
  opened: boolean;
}

export const START: TokenState = { fence: undefined, thinking: false, opened: false };

/** Characters before a token that a pattern may look back at. */
export const LOOKBEHIND = 16;

/**
 * The token at `at`. `limit` is where a stream's text may be the start of one that is unfinished,
 * and the result is undefined if more text could change it. It is left out for a whole text.
 */
export function tokenAt(
  text: string,
  at: number,
  place: TokenState,
  tools: OfferedTools,
  limit?: number,
): TemplateToken | undefined {
  const cursor = new TextCursor(text, at);
  const end = limit ?? text.length;
  if (at >= end) return undefined;
  const pattern = place.fence === undefined ? NOTABLE : NOTABLE_IN_FENCE;
  pattern.lastIndex = at;
  const next = Math.min(place.opened ? cursor.next() : (pattern.exec(text)?.index ?? end), end);
  if (next > at) {
    const is = cursor.next() >= next ? "space" : place.fence === undefined ? "prose" : "code";
    return { is, span: [at, next] };
  }
  const meaning =
    place.fence === undefined
      ? read(cursor, place, tools)
      : readInFence(cursor, place.fence, place);
  return limit === undefined || cursor.isSettled()
    ? { ...meaning, span: [at, cursor.at] }
    : undefined;
}

export function placeAfter(
  place: TokenState,
  { is, span }: TemplateToken,
  text: string,
): TokenState {
  if (is === "space" || is === "code") return place;
  const ends = is === "think-end" || is === "message-end";
  return {
    fence: is === "fence" ? /`+|~+/.exec(text.slice(...span))?.[0] : undefined,
    thinking: is === "think" || (place.thinking && !ends),
    opened: is === "opener",
  };
}

/** Where the end of a stream's text may be the first part of something notable. */
export function unfinishedAt(text: string, from: number): number {
  UNFINISHED.lastIndex = Math.max(from, text.length - LONGEST_UNFINISHED);
  return UNFINISHED.exec(text)?.index ?? text.length;
}

const TEMPLATES: readonly Template[] = [
  minimaxM3,
  qwen,
  invoke,
  dsml,
  deepseek,
  kimiK2,
  kimiK3,
  harmony,
  gemma,
  mistral,
  glm,
  llama,
  hermes,
];

const anyOf = (part: "begins" | "opener" | "closer"): string =>
  TEMPLATES.flatMap((template) => template[part] ?? []).join("|");

const THINK_END = String.raw`</(?:\w{1,20}:)?think(?:ing)?>|\[/THINK\]|<channel\|>|<\|close\|>think<\|sep\|>`;
const MARK_SOURCES: readonly [Mark, string][] = [
  ["opener", anyOf("opener")],
  ["closer", anyOf("closer")],
  [
    "think",
    String.raw`<(?:\w{1,20}:)?think(?:ing)?>|\[THINK\]|<\|channel>thought|<\|open\|>think<\|sep\|>|${ROLE}<\|channel\|>analysis<\|message\|>`,
  ],
  ["think-end", THINK_END],
  ["message-end", String.raw`<\|end\|>`],
  ["final", String.raw`${ROLE}<\|channel\|>final<\|message\|>`],
  [
    "filler",
    [
      String.raw`${ROLE}<\|channel\|>commentary<\|message\|>`,
      String.raw`<\|(?:open|close)\|>(?:response|message)<\|sep\|>`,
      // The stop tokens, which a server may leave in.
      String.raw`<\|(?:im_end|eo[tm](?:_id)?|observation|endoftext|return|end_of_msg)\|>`,
      String.raw`<｜end▁of▁sentence｜>|<\|tool_response>|<turn\|>|<eos>|</s>|\[e~\[`,
    ].join("|"),
  ],
];
const ANY_MARK = token(MARK_SOURCES.map(([, source]) => `(${source})`).join("|"));
const BEGINS = token(anyOf("begins"));
const NOTABLE = new RegExp(`${ANY_MARK.source}|${BEGINS.source}|\`|${AT_START}~~~`, "g");
const NOTABLE_IN_FENCE = new RegExp(String.raw`(?<=\n[ \t]{0,8})(?:\x60{3}|~~~)|${THINK_END}`, "g");
const THINK_END_TOKEN = token(THINK_END);

const LONGEST_UNFINISHED = 200;
const PART_OF_TAG = String.raw`<(?:[^\s<>]{1,40}(?: \w{0,16}){0,2})?`;
const UNFINISHED = new RegExp(
  `(?:${[
    PART_OF_TAG,
    String.raw`<\|(?:open|close|channel)\|?>\w{0,10}(?:<[|\w]{0,9})?`,
    String.raw`\](?:<(?:\][a-z]{0,7}(?:\[>?)?)?)?`,
    String.raw`\[(?:[\w./~-]{0,128}|ARGS\])`,
    String.raw`${AT_START}(?:\[\s{0,16})?(?:\{\s{0,16}(?:["']\w{0,10})?)?`,
    String.raw`${AT_START}[\w.:/-]{1,134}\s?(?:${PART_OF_TAG}|\[[A-Z_]{0,7})?`,
    "t(?:o(?:=[a-z]{0,9})?)?",
    "[`~]{1,2}",
  ].join("|")})$`,
  "g",
);

const FENCE = token(String.raw`${AT_START}(?:\x60{3,64}|~{3,64})([^\x60\n]{0,128})(?=\n)`);
const FENCE_END = /(`{3,64}|~{3,64})[ \t\r]{0,16}(?=\n|<\/|$)/y;
const INLINE_CODE = /(`{1,8})(?!`)[^\n]{1,500}?(?<!`)\1(?!`)/y;

function read(cursor: TextCursor, { opened }: TokenState, tools: OfferedTools): Meaning {
  const { at } = cursor;
  if (/[`~]/.test(cursor.text.charAt(at))) return readCode(cursor);
  const mark = cursor.take(ANY_MARK)?.findIndex((text, group) => group > 0 && text !== undefined);
  const is = MARK_SOURCES[(mark ?? 0) - 1]?.[0];
  if (is) return { is };
  for (const template of TEMPLATES) {
    const reading = template.read(cursor, { tools, opened });
    if (reading) return reading;
    cursor.at = at;
  }
  if (cursor.take(BEGINS)) return failed();
  cursor.at++;
  return { is: "prose" };
}

function readCode(cursor: TextCursor): Meaning {
  if (cursor.take(/(?=`{1,2}[^`])/y) === undefined) {
    const label = cursor.take(FENCE)?.[1];
    if (label !== undefined) return { is: "fence", label: label.trim() };
  }
  if (!cursor.take(INLINE_CODE)) cursor.take(/`{1,64}|~{1,64}/y);
  cursor.mayGoOn();
  return { is: "prose" };
}

function readInFence(cursor: TextCursor, fence: string, { thinking }: TokenState): Meaning {
  if (cursor.text[cursor.at] !== fence[0] && cursor.take(THINK_END_TOKEN)) {
    // A fence that was left open while thinking does not swallow the answer.
    return { is: thinking ? "think-end" : "code" };
  }
  const closes = cursor.take(FENCE_END)?.[1]?.startsWith(fence);
  if (closes === undefined) cursor.at++;
  cursor.mayGoOn();
  return { is: closes ? "fence-end" : "code" };
}
