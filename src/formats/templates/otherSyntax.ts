import { TextCursor } from "./cursor";
import { skipBrackets } from "./jsonArguments";
import { isOffered, type OfferedTools } from "./template";
import { expectedInput } from "./typedValue";

export interface OtherCall {
  name: string | undefined;
  start: number;
}

/**
 * Finds a call that ends `text` in a syntax that no template has. Nothing is recovered from it, so
 * the rules only need to tell a call from prose.
 */
export function otherCallEnding(text: string, tools: OfferedTools): OtherCall | undefined {
  const last = text.charAt(text.length - 1);
  if (CALL_END.test(text.slice(-80))) {
    return { name: offeredName(text, NAMED, tools)?.name, start: paragraphStart(text) };
  }
  if (last === ">") return elementEnding(text, tools);
  if (tools.names.length === 0) return undefined;
  const isBracketed = /[)}\];]/.test(last);
  return (
    (isBracketed ? (functionEnding(text, tools) ?? objectEnding(text, tools)) : undefined) ??
    labelsEnding(text, tools)
  );
}

const CALL_END =
  /\[(?:\/|END_)(?:TOOL|FUNCTION)\w{0,12}\]$|\}\s*<\/function>$|[}\]]\s*<\|(?:END_ACTION|action_end)\|>$|&lt;\/(?:tool_call|function|invoke|function_calls)&gt;$/;
const CALL_TAG =
  /^(?:\w+:)?(?:tool|function)[_-]?(?:calls?|use|code|request|invocation)$|^use_\w*tool$/i;
const FIELD_END = /(?:parameter|arg_value)>\s*(?:[^>\s][^>\n]{0,40}>\s*){1,3}$/;
const NAMED =
  /\b(?:name|tool|function|action|recipient)(?:_?name)?\\?["']?\s{0,4}[:=>]\s{0,4}\\?["']?([\w.-]{1,128})/gi;

function elementEnding(text: string, tools: OfferedTools): OtherCall | undefined {
  const tail = text.slice(-400);
  const tag = (/<\/([\w.:-]+)>$/.exec(tail) ?? /<([\w.:-]+) [^<>]*\/>$/.exec(tail))?.[1];
  const opens =
    tag === undefined
      ? -1
      : Math.max(...[">", " ", "="].map((next) => text.lastIndexOf(`<${tag}${next}`)));
  if (tag !== undefined && opens >= 0 && isOffered(tag, tools)) return { name: tag, start: opens };
  const first = /^<([\w.-]{1,128})>\s*</.exec(text)?.[1];
  if (first !== undefined && isOffered(first, tools)) return { name: first, start: 0 };
  const start = opens >= 0 ? opens : paragraphStart(text);
  const name = offeredName(text.slice(start), NAMED, tools)?.name;
  const hasCallTag = tag !== undefined && opens >= 0 && CALL_TAG.test(tag);
  // Other XML has parameters too, but it has them inside an element that it opened.
  const isCall =
    hasCallTag ||
    (FIELD_END.test(tail) &&
      (name !== undefined || (opens < 0 && /function|invoke|call/.test(tag ?? "")))) ||
    (name !== undefined && /tool|call|func|invoke|action/i.test(tag ?? ""));
  return isCall ? { name, start } : undefined;
}

const BRACKETS = /[()[\]{}"']/g;

/** `name(a=1)` or `name {…}` at a line's start, or after a label such as `[Calling tool:`. */
const FUNCTION =
  /(?:^[ \t]{0,8}(?:\[?(?:[a-z_]{1,12} )?(?:tool|call|func|action)[\w ]{0,16}:? ?|\[|print\(|await )?|\bcall:|\bfunctions\.|[:.] )(?:\w{1,20}[.:])??([\w-]{1,128})(?::\d{1,4})?(?:\.call)?(?:\]|:| with \w{1,12}:?)?\s?(?=\(\s{0,16}(?:\w{1,64} ?[=:]|[{"')])|\{)/gim;

function functionEnding(text: string, tools: OfferedTools): OtherCall | undefined {
  const cursor = new TextCursor(text, 0);
  for (let match = cursor.find(FUNCTION); match; match = cursor.find(FUNCTION)) {
    const name = match[1] ?? "";
    if (!isOffered(name, tools) || !skipBrackets(cursor, BRACKETS)) continue;
    cursor.take(/[)\];]{1,4}/y);
    if (cursor.atEnd()) return { name, start: match.index };
  }
  return undefined;
}

const NAME_AS_KEY = /^\{\s{0,16}"([\w.-]{1,128})": ?\{/g;
const ARGUMENTS_KEY = /["'](?:\w{1,12}_)?(?:arg(?:ument)?s|param(?:eter)?s|input|tool)\\?["'] ?:/;

/** JSON with keys of its own, such as `{"tool": …, "args": …}` or a whole API message. */
function objectEnding(text: string, tools: OfferedTools): OtherCall | undefined {
  const cursor = new TextCursor(text, 0);
  const begins = /(?=[{[]\s{0,16}["'{])/g;
  for (let match = cursor.find(begins); match; match = cursor.find(begins)) {
    if (skipBrackets(cursor, BRACKETS)) cursor.take(/[}\];]{1,4}/y);
    if (!cursor.atEnd()) continue;
    const json = text.slice(match.index);
    const isDefinition = /"(?:properties|inputSchema|input_schema)" ?:/.test(json);
    const name = (offeredName(json, NAMED, tools) ?? offeredName(json, NAME_AS_KEY, tools))?.name;
    return name !== undefined && !isDefinition && holdsArguments(json, name, tools)
      ? { name, start: match.index }
      : undefined;
  }
  return undefined;
}

/** The arguments are under a key of their own, or beside the name. */
function holdsArguments(json: string, name: string, tools: OfferedTools): boolean {
  const fields = expectedInput(name, tools).flatMap(({ branches }) =>
    branches.flatMap(({ properties }) => properties),
  );
  return (
    ARGUMENTS_KEY.test(json) ||
    fields.some((field) => field.name !== "name" && json.includes(`"${field.name}":`))
  );
}

const LABELLED =
  /^(?:Action|Tool|TOOL_NAME): ?([\w.-]{1,128})\r?\n(?:Action Input|Arguments|Input|BEGIN_ARG):/gm;

/** ReAct's `Action:` and `Action Input:` lines, and their like. */
function labelsEnding(text: string, tools: OfferedTools): OtherCall | undefined {
  const lastLine = text.slice(text.lastIndexOf("\n") + 1);
  if (!/^(?:Action Input:|Arguments:|Input:|END_ARG$|\}$)/.test(lastLine)) return undefined;
  return offeredName(text, LABELLED, tools);
}

function offeredName(text: string, pattern: RegExp, tools: OfferedTools): OtherCall | undefined {
  const cursor = new TextCursor(text, 0);
  for (let match = cursor.find(pattern); match; match = cursor.find(pattern)) {
    if (match[1] && isOffered(match[1], tools)) return { name: match[1], start: match.index };
  }
  return undefined;
}

function paragraphStart(text: string): number {
  const blank = text.lastIndexOf("\n\n");
  return blank < 0 ? 0 : blank + 2;
}
