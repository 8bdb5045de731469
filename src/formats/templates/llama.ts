import { captured, type TextCursor, token } from "./cursor";
import { callOfFields } from "./fields";
import { skipString } from "./jsonArguments";
import { type Notation, readFields } from "./literal";
import { AT_START, failed, isOffered, type Template, type TextCall } from "./template";

const FUNCTION = String.raw`[\w.-]{1,128}`;
const HEADER = token(String.raw`(${FUNCTION})\(`);
const UNLISTED = token(String.raw`([\w-]{1,128})(?:\.call)?\((?=\w{1,128}=)`);
const KEYWORD = token(String.raw`([\w-]{1,128}) ?=`);

const python: Notation = {
  readString,
  readKey(cursor) {
    const key = readString(cursor);
    return cursor.take(/:/y) && key;
  },
};

/** Llama 3.2 and 4: a Python list of calls. Llama's JSON is read as Hermes's, and its tag as Qwen's. */
export const llama: Template = {
  begins: String.raw`${AT_START}\[${FUNCTION}\(`,
  opener: String.raw`<\|python_(?:tag|start)\|>`,
  closer: String.raw`<\|python_end\|>`,
  read(cursor, { tools, opened }) {
    const unlisted = opened ? cursor.take(UNLISTED) : undefined;
    if (unlisted) return failed(unlisted[1]);
    if (!cursor.take(/\[/y)) return undefined;
    const first = cursor.peek(() => cursor.take(HEADER))?.[1];
    if (first === undefined) return undefined;
    // Without an opener, only the name tells this from any other line of Python.
    const isMeant = opened || isOffered(first, tools);
    const calls = readCalls(cursor);
    if (!calls) return isMeant ? failed(first) : { is: "prose" };
    const hasKeywords = tools.names.length > 0 && calls.some((call) => call.arguments !== "{}");
    return isMeant || hasKeywords ? { is: "calls", calls } : { is: "prose" };
  },
};

function readCalls(cursor: TextCursor): TextCall[] | undefined {
  const calls: TextCall[] = [];
  do {
    const header = cursor.take(HEADER);
    const fields = header && readFields(cursor, python, /\)/y, () => cursor.take(KEYWORD)?.[1]);
    if (!header || !fields) return undefined;
    calls.push(callOfFields(captured(header), fields, [header.index, cursor.at]));
  } while (cursor.take(/,/y));
  return cursor.take(/]/y) && calls;
}

const ESCAPES = new Map(
  Object.entries({ n: "\n", r: "\r", t: "\t", b: "\b", f: "\f", "\\": "\\", "'": "'", '"': '"' }),
);

function readString(cursor: TextCursor): string | undefined {
  const quote = cursor.take(/["']/y)?.[0];
  const start = cursor.at;
  if ((quote !== '"' && quote !== "'") || !skipString(cursor, quote)) return undefined;
  let isRead = true;
  const text = cursor.text
    .slice(start, cursor.at - 1)
    .replace(/\\(u[\da-fA-F]{4}|x[\da-fA-F]{2}|.)/gs, (whole, code: string) => {
      if (code.length > 1) return String.fromCharCode(Number.parseInt(code.slice(1), 16));
      // Python keeps the backslash of `\d`, and gives these others meanings that a model rarely intends.
      if (/[0-7avxuUN\n]/.test(code)) isRead = false;
      return ESCAPES.get(code) ?? whole;
    });
  return isRead ? text : undefined;
}
