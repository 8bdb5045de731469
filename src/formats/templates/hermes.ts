import { captured, type TextCursor, type TextSlice, token } from "./cursor";
import { jsonCall, skipJson } from "./jsonArguments";
import {
  AT_START,
  failed,
  NAME,
  type Span,
  type Template,
  type TemplateContext,
  type TemplateMatch,
  type TextCall,
} from "./template";

const BEGINS = String.raw`(?:\[\s{0,16})?\{\s{0,16}["'](?:name|arguments|parameters|type|id)["']`;

/**
 * `{"name": …, "arguments": …}`, alone or in a list. Hermes puts it in `<tool_call>`, Mistral up to
 * v7 after `[TOOL_CALLS]`, and Llama writes it bare, with `parameters`.
 */
export const hermes: Template = {
  begins: AT_START + BEGINS,
  opener: "<tool_calls?>",
  closer: "</tool_calls?>",
  read(cursor, context) {
    const listed = cursor.take(/\[/y) !== undefined;
    if (!cursor.sees(/\{/y)) return undefined;
    const calls: TextCall[] = [];
    do {
      const reading = readObject(cursor, context);
      if (reading.is !== "calls") return calls[0] ? failed(calls[0].name) : reading;
      calls.push(...reading.calls);
    } while (cursor.take(listed ? /,/y : /[;,](?= ?\{)/y));
    if (listed && !cursor.take(/]/y)) return failed(calls[0]?.name);
    if (context.opened) {
      cursor.takeAll(/[}\]]/y);
    } else {
      // After white space, a closer may belong to a larger document that only lists a call.
      while (cursor.takeHere(/[};]/y));
    }
    return { is: "calls", calls };
  },
};

const KEY = token(`["'](name|arguments|parameters|type|id)["'] ?:`);
const QUOTED_NAME = token(`["'](${NAME})["']`);
const LABEL = /"[\w.:-]{0,128}"|'[\w.:-]{0,128}'|\d{1,20}(?=\D)|null/y;
const DAMAGED_KEY = /["']?(?:arguments|parameters)/y;

function readObject(cursor: TextCursor, { opened }: TemplateContext): TemplateMatch {
  const start = cursor.take(/\{/y)?.index;
  if (start === undefined) return failed();
  let name: TextSlice | undefined;
  let json: Span | undefined;
  // Without an opener, only a name and arguments together tell a call from any other JSON.
  const giveUp = (hasArguments: boolean): TemplateMatch =>
    opened || (name && hasArguments) ? failed(name?.text) : { is: "prose" };

  do {
    const key = cursor.take(KEY)?.[1];
    if (key === undefined) {
      const hasMoreFields = cursor.sees(/"\w{1,64}" ?:/y);
      return giveUp(!hasMoreFields && (json !== undefined || cursor.sees(DAMAGED_KEY)));
    }
    if (key === "name") {
      const match = name ? undefined : cursor.take(QUOTED_NAME);
      if (!match) return giveUp(json !== undefined);
      name = captured(match);
    } else if (key === "type" || key === "id") {
      if (!cursor.take(LABEL)) return giveUp(json !== undefined);
    } else {
      if (!opened && cursor.sees(/[[\w]/y)) return giveUp(false);
      json = json ? undefined : skipJson(cursor);
      if (!json) return giveUp(true);
    }
  } while (cursor.take(/,/y) && !cursor.sees(/\}/y));

  if (!cursor.take(/\}/y) || !name) return giveUp(json !== undefined);
  if (json) return { is: "calls", calls: [jsonCall(cursor, start, name, json)] };
  if (!opened) return { is: "prose" };
  const span: Span = [start, cursor.at];
  return {
    is: "calls",
    calls: [{ name: name.text, arguments: "{}", span, nameSpan: name.span, fieldSpans: new Map() }],
  };
}
