import { parseJson } from "../../core/json";
import { captured, type TextCursor, token } from "./cursor";
import { callOfFields } from "./fields";
import { skipString } from "./jsonArguments";
import { type Notation, readFields } from "./literal";
import { AT_START, failed, NAME, type Template } from "./template";

const HEADER = token(String.raw`call:(${NAME})\{`);
const KEY = token(String.raw`(?:<\|"\|>|")?([^:,{}[\]<>"\n]{1,128}?)(?:<\|"\|>|")? ?:`);

const notation: Notation = { readString, readKey: (cursor) => cursor.take(KEY)?.[1] };

/** Gemma 4: `call:NAME{key:value}`, with bare keys and a token on each side of a string. */
export const gemma: Template = {
  begins: String.raw`${AT_START}call:${NAME}\{`,
  opener: String.raw`<\|tool_call>`,
  closer: String.raw`<tool_call\|>`,
  read(cursor) {
    const header = cursor.take(HEADER);
    if (!header) return undefined;
    const name = captured(header);
    const fields = readFields(cursor, notation, /\}/y);
    return fields
      ? { is: "calls", calls: [callOfFields(name, fields, [header.index, cursor.at])] }
      : failed(name.text);
  },
};

function readString(cursor: TextCursor): string | undefined {
  if (cursor.take(/<\|"\|>/y)) {
    const start = cursor.at;
    const end = cursor.find(/<\|"\|>/g);
    return end && cursor.text.slice(start, end.index);
  }
  const quote = cursor.take(/"/y);
  if (!quote || !skipString(cursor, '"')) return undefined;
  const text = parseJson(cursor.text.slice(quote.index, cursor.at));
  return typeof text === "string" ? text : undefined;
}
