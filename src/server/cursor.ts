import { findNodeAtLocation, getLocation, type Node } from "jsonc-parser";
import { type Path, stringEnd } from "../core/json";
import { valueIndex, writtenOffset } from "../json/escapedString";
import { nestsTooDeep } from "../json/nesting";
import { parseRecord } from "../json/parse";

/** A place inside a call's arguments, which may be half typed. */
export interface ArgumentsCursor {
  /** At a key, the last step is that key as far as it is typed. */
  path: Path;
  atKey: boolean;
  /** The key or value being typed, as offsets in the record's text. */
  start: number;
  end: number;
  /** The arguments are raw text in a string, so what is inserted must be escaped. */
  escaped: boolean;
  /** The key already has its colon. */
  hasColon: boolean;
  /** Another key or value follows, with nothing between. */
  needsComma: boolean;
  /** At a key, those that its object already has. */
  otherKeys(): string[];
}

export function cursorIn(
  text: string,
  argumentsNode: Node,
  offset: number,
): ArgumentsCursor | undefined {
  const { offset: base, length, type, value } = argumentsNode;
  if (offset <= base || offset >= base + length) return undefined;
  const escaped = type === "string";
  const inner = escaped ? String(value) : text.slice(base, base + length);
  if (nestsTooDeep(inner)) return undefined;
  const index = escaped ? valueIndex(text, base, offset) : offset - base;
  const { path, isAtPropertyKey, previousNode: token } = getLocation(inner, index);

  const inToken = token && token.offset < index && index <= token.offset + token.length;
  const start = inToken
    ? token.offset
    : index - (/\w*$/.exec(inner.slice(Math.max(0, index - 100), index))?.[0].length ?? 0);
  const end =
    inToken && isClosedString(inner, token)
      ? start + token.length
      : index + (inner[start] === '"' ? 0 : (/^\w*/.exec(inner.slice(index))?.[0].length ?? 0));
  const next = /\S/.exec(inner.slice(end))?.[0];
  const hasColon = next === ":";
  const written = (at: number): number => (escaped ? writtenOffset(text, base, at) : base + at);
  return {
    path,
    atKey: isAtPropertyKey,
    start: written(start),
    end: written(end),
    escaped,
    hasColon,
    needsComma: next === '"',
    otherKeys: () =>
      keysAt(
        `${inner.slice(0, start)}${hasColon ? '""' : ""}${inner.slice(end)}`,
        path.slice(0, -1),
      ),
  };
}

/** A string that is not closed yet runs on, up to the quote that opens the next one. */
function isClosedString(text: string, { offset, length }: Node): boolean {
  const end = offset + length;
  return (
    text[offset] === '"' &&
    stringEnd(text, offset) === end - 1 &&
    /^[\s:,}\]"]?$/.test(text.charAt(end))
  );
}

function keysAt(text: string, path: Path): string[] {
  const tree = parseRecord(text).record?.nodeAt([]);
  const object = tree && findNodeAtLocation(tree, [...path]);
  return object?.type === "object"
    ? (object.children ?? []).map(({ children }) => String(children?.[0]?.value))
    : [];
}
