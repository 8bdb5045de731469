import { MAX_DEPTH } from "../../core/limits";
import { PYTHON_WORDS } from "../../core/repairs/textRepairs";
import type { TextCursor } from "./cursor";
import { type Fields, objectJson } from "./fields";

/** A notation that is JSON but for its strings and keys. */
export interface Notation {
  readString(cursor: TextCursor): string | undefined;
  /** Reads a key and the sign after it. */
  readKey(cursor: TextCursor): string | undefined;
}

const SCALAR =
  /(?:-?(?:0|[1-9]\d{0,255})(?:\.\d{1,255})?(?:[eE][+-]?\d{1,9})?|true|false|null|True|False|None)(?=[\s,)\]}])/y;

/** Reads `key: value` pairs up to and including `end`. */
export function readFields(
  cursor: TextCursor,
  notation: Notation,
  end: RegExp,
  readKey = notation.readKey,
  depth = 0,
): Fields | undefined {
  const fields: Fields = new Map();
  while (!cursor.take(end)) {
    const key = readKey(cursor);
    if (key === undefined || fields.has(key)) return undefined;
    const start = cursor.next();
    const json = readLiteral(cursor, notation, depth);
    if (json === undefined) return undefined;
    fields.set(key, { json, span: [start, cursor.at] });
    if (!cursor.take(/,/y) && !cursor.sees(end)) return undefined;
  }
  return fields;
}

function readLiteral(cursor: TextCursor, notation: Notation, depth: number): string | undefined {
  if (depth >= MAX_DEPTH) return undefined;
  if (cursor.take(/\{/y)) {
    const fields = readFields(cursor, notation, /\}/y, notation.readKey, depth + 1);
    return fields && objectJson(fields);
  }
  if (cursor.take(/\[/y)) return readList(cursor, notation, depth + 1);
  const scalar = cursor.take(SCALAR)?.[0];
  if (scalar !== undefined) return PYTHON_WORDS.get(scalar) ?? scalar;
  const text = notation.readString(cursor);
  return text === undefined ? undefined : JSON.stringify(text);
}

function readList(cursor: TextCursor, notation: Notation, depth: number): string | undefined {
  const items: string[] = [];
  while (!cursor.take(/]/y)) {
    const item = readLiteral(cursor, notation, depth);
    if (item === undefined || (!cursor.take(/,/y) && !cursor.sees(/]/y))) return undefined;
    items.push(item);
  }
  return `[${items.join(",")}]`;
}
