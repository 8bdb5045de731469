import { isObject, type JsonObject, parseJson } from "../../core/json";
import { skipSpace, spansInside } from "../../core/jsonText";
import type { Span, TextCall } from "./template";

// One call as plain JSON, in a shape that no template has: fenced, or with keys of the model's own.

const NAME_KEYS = ["name", "tool_name", "tool", "tool_call", "function", "function_call", "action"];
const ARGUMENT_KEYS = /^(?:(?:tool|function|action)_)?(?:arg(?:ument)?s|param(?:eter)?s|input)$/;
/** They say nothing that a tool would get. */
const IGNORED_KEYS = ["thought", "reasoning", "id", "type"];

const THINKING = /^\s*<think>[\s\S]*?<\/think>/;
const OPENING = /^\s*(?:```(?:json|tool_calls?|tool_code)?\s*)?(?=\{)/i;
const FIRST_KEY = /^\{\s*"(\w*)"/;
/** What the first characters of such a call can be, until its first key is whole. */
const UNDECIDED = /^\s*(?:`{1,3}\w{0,10}\s*)?(?:\{\s*(?:"\w{0,20})?)?$/;

/** Where a text that may yet become such a call has its first character. A stream holds it from there. */
export function loneCallStart(text: string): number | undefined {
  const start = THINKING.exec(text)?.[0].length ?? 0;
  const head = text.slice(start, start + 200);
  const opening = OPENING.exec(head)?.[0];
  const key = opening === undefined ? undefined : FIRST_KEY.exec(head.slice(opening.length))?.[1];
  const mayBeCall =
    key === undefined
      ? head.trim() !== "" && UNDECIDED.test(head)
      : NAME_KEYS.includes(key) || IGNORED_KEYS.includes(key) || ARGUMENT_KEYS.test(key);
  return mayBeCall ? start : undefined;
}

export interface LoneCall {
  name: string;
  span: Span;
  /** Undefined if only its name can be read. */
  call: TextCall | undefined;
  /** The keys that were read as no part of its arguments, but for that of its name. */
  around: string[];
}

/** Undefined unless the text, thinking aside, is one JSON object that names one of `offered` exactly. */
export function readLoneCall(text: string, offered: readonly string[]): LoneCall | undefined {
  const start = loneCallStart(text);
  const opening = start === undefined ? undefined : OPENING.exec(text.slice(start))?.[0];
  if (start === undefined || opening === undefined) return undefined;
  const span: Span = [skipSpace(text, start), text.trimEnd().length];
  const isFenced = opening.includes("`");
  if (isFenced && !text.endsWith("```", span[1])) return undefined;
  const open = start + opening.length;
  const object = parseJson(text.slice(open, span[1] - (isFenced ? 3 : 0)));
  return isObject(object) ? readObject({ text, span, offered }, object, open) : undefined;
}

interface LoneReply {
  text: string;
  span: Span;
  offered: readonly string[];
}

function readObject(reply: LoneReply, object: JsonObject, open: number): LoneCall | undefined {
  const { text, span, offered } = reply;
  const spans = [...spansInside(text, open)];
  const members = spans.flatMap((key, at) => {
    const value = at % 2 === 0 ? spans[at + 1] : undefined;
    return value ? [{ key: String(parseJson(text.slice(...key))), from: key[0], value }] : [];
  });
  const meant = members.filter(({ key }) => !IGNORED_KEYS.includes(key));
  const [only] = meant;
  const inner = only && meant.length === 1 && NAME_KEYS.includes(only.key) && object[only.key];
  const asides = members.map(({ key }) => key).filter((key) => IGNORED_KEYS.includes(key));
  if (only && isObject(inner) && open === text.indexOf("{", span[0])) {
    const lone = readObject(reply, inner, only.value[0]);
    return lone && { ...lone, around: [...asides, ...lone.around] };
  }

  const naming = members.find(
    ({ key }) => NAME_KEYS.includes(key) && offered.some((name) => name === object[key]),
  );
  if (!naming) return undefined;
  const name = String(object[naming.key]);
  const found = { name, span, nameSpan: naming.value };
  const rest = meant.filter((member) => member !== naming);
  const held = rest.find(({ key }) => ARGUMENT_KEYS.test(key));
  if (held) {
    const call = { ...found, arguments: text.slice(...held.value), argumentsSpan: held.value };
    return {
      name,
      span,
      call: rest.length === 1 ? call : undefined,
      around: [...asides, held.key],
    };
  }
  // Anything has a name, so that key alone makes no call.
  if (naming.key === "name") return undefined;
  const fields = members.filter((member) => member !== naming);
  const written = fields.map(({ from, value }) => text.slice(from, value[1]));
  const fieldSpans = new Map(fields.map(({ key, value }) => [key, value]));
  return {
    name,
    span,
    call: { ...found, arguments: `{${written.join()}}`, fieldSpans },
    around: [],
  };
}
