import { MAX_DEPTH } from "../../core/limits";
import { itemSchema } from "../../core/schema/branch";
import { ARRAY, OBJECT, STRING } from "../../core/schema/jsonTypes";
import { captured, type TextCursor, token } from "./cursor";
import { callOfFields, type Fields, objectJson } from "./fields";
import { invokeHeader } from "./invoke";
import { failed, type Span, type Template } from "./template";
import {
  type Expected,
  expectedField,
  expectedInput,
  expectedTypes,
  typedJson,
} from "./typedValue";

const MARK = String.raw`\]<\]minimax\[>\[`;
const NEXT_MARK = new RegExp(MARK, "g");
const HEADER = token(MARK + invokeHeader(""));
const OPEN = token(String.raw`${MARK}<([^/<>\n][^<>\n]{0,127})>`);
const CLOSE = token(String.raw`${MARK}</([^<>\n]{1,128})>`);

/** MiniMax M3: nested elements named after the fields, with a mark before each tag. */
export const minimaxM3: Template = {
  begins: MARK,
  opener: `${MARK}<tool_call>`,
  closer: `${MARK}</(?:tool_call|invoke)>`,
  read(cursor, { tools }) {
    const header = cursor.take(HEADER);
    if (!header) return undefined;
    const name = captured(header);
    const children = readChildren(cursor, "invoke", 0);
    const fields = children && fieldsOf(cursor.text, children, expectedInput(name.text, tools));
    return fields
      ? { is: "calls", calls: [callOfFields(name, fields, [header.index, cursor.at])] }
      : failed(name.text);
  },
};

interface Element {
  key: string;
  inside: Span;
  children: Element[];
}

function readChildren(cursor: TextCursor, parent: string, depth: number): Element[] | undefined {
  const children: Element[] = [];
  for (let tag = cursor.take(OPEN); tag; tag = cursor.take(OPEN)) {
    const child = depth < MAX_DEPTH ? readElement(cursor, captured(tag).text, depth) : undefined;
    if (!child) return undefined;
    children.push(child);
  }
  return cursor.take(CLOSE)?.[1] === parent ? children : undefined;
}

function readElement(cursor: TextCursor, key: string, depth: number): Element | undefined {
  const start = cursor.at;
  if (cursor.sees(OPEN)) {
    const children = readChildren(cursor, key, depth + 1);
    return (
      children && { key, inside: [start, cursor.text.lastIndexOf("]<]", cursor.at - 1)], children }
    );
  }
  const end = cursor.find(NEXT_MARK)?.index;
  if (end === undefined) return undefined;
  cursor.at = end;
  if (cursor.take(CLOSE)?.[1] === key) return { key, inside: [start, end], children: [] };

  // The model sometimes leaves the mark off a closing tag.
  cursor.at = end;
  const written = cursor.text.slice(start, end).trimEnd();
  const closer = `</${key}>`;
  return written.endsWith(closer)
    ? { key, inside: [start, start + written.length - closer.length], children: [] }
    : undefined;
}

function fieldsOf(text: string, elements: Element[], parent: Expected): Fields | undefined {
  const fields: Fields = new Map();
  for (const element of elements) {
    const json = jsonOf(text, element, expectedField(parent, element.key));
    if (json === undefined || fields.has(element.key)) return undefined;
    fields.set(element.key, { json, span: element.inside });
  }
  return fields;
}

function jsonOf(
  text: string,
  { inside, children }: Element,
  expected: Expected,
): string | undefined {
  const types = expectedTypes(expected);
  if (children.length === 0) {
    const raw = text.slice(...inside);
    const isEmpty = raw.trim() === "" && !(types & STRING) && types & (ARRAY | OBJECT);
    return isEmpty ? (types & ARRAY ? "[]" : "{}") : typedJson(raw, expected);
  }
  if (types & ARRAY && children.every(({ key }) => key === "item")) {
    const items = children.map((item, index) => jsonOf(text, item, expectedItem(expected, index)));
    return items.includes(undefined) ? undefined : `[${items.join(",")}]`;
  }
  const fields = fieldsOf(text, children, expected);
  return fields && objectJson(fields);
}

function expectedItem(list: Expected, index: number): Expected {
  const items = list.flatMap(({ branches }) =>
    branches.flatMap((branch) => itemSchema(branch, index) ?? []),
  );
  return [...new Set(items)];
}
