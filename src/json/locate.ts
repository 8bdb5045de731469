import type { Node } from "jsonc-parser";
import { type Key, type Path, valueAt } from "../core/json";
import { foldKey } from "../core/repairs/fieldNames";
import { writtenOffset } from "./escapedString";
import { lazyTree } from "./lazyNode";
import { parseRecord } from "./parse";
import { childOf, type JsonRecord, type Range } from "./record";

type Offsets = [start: number, end: number];

/** Finds fields in a call's arguments as they are written, also inside escaped strings. */
export class FieldLocator {
  private readonly embedded = new WeakMap<Node, { inner: string; tree: Node | undefined }>();
  private readonly record: JsonRecord;
  private readonly root: Node;

  constructor(
    outermost: JsonRecord,
    argumentsAt: Path,
    /** The arguments' text, where it is known to be JSON. */
    private readonly parsedText: string | undefined,
  ) {
    const [record, path] = outermost.holderOf(argumentsAt);
    this.record = record;
    this.root = record.nodeAt(path);
  }

  /** `path` is in the repaired input. A field that was not sent gives the nearest one above it. */
  field(path: Path): Range {
    const { root, record } = this;
    return record.range(
      ...(this.find(record.text, root, path) ?? [root.offset, root.offset + root.length]),
    );
  }

  /** From one character of the raw text to its end, or all of it if it ends there. */
  from(index: number): Range {
    const { root, record } = this;
    if (root.type !== "string" || index >= String(root.value).length) return this.field([]);
    return record.range(
      writtenOffset(record.text, root.offset, index),
      root.offset + root.length - 1,
    );
  }

  private find(text: string, node: Node, path: Path): Offsets | undefined {
    const [key, ...rest] = path;
    if (key === undefined) return undefined;
    if (node.type === "string") return this.findInString(text, node, path);
    const child = childOf(node, key) ?? misnamedChild(node, key);
    if (child) return this.find(text, child, rest) ?? extentOf(child);
    if (node.type !== "object") return undefined;
    const wrapped = wrappedValue(node);
    // A lone object stands for the list's first item.
    return (
      (wrapped && this.find(text, wrapped, path)) ??
      (key === 0 ? this.find(text, node, rest) : undefined)
    );
  }

  private findInString(text: string, node: Node, path: Path): Offsets | undefined {
    const { inner, tree } = this.embedded.get(node) ?? this.open(String(node.value));
    this.embedded.set(node, { inner, tree });
    const found = tree && this.find(inner, tree, path);
    return (
      found && [
        writtenOffset(text, node.offset, found[0]),
        writtenOffset(text, node.offset, found[1]),
      ]
    );
  }

  private open(inner: string): { inner: string; tree: Node | undefined } {
    const tree = inner === this.parsedText ? lazyTree(inner) : lenientRecord(inner)?.nodeAt([]);
    return { inner, tree };
  }
}

/** Past this, a tree of the text costs more than an exact column is worth. */
const MAX_LOCATED_LENGTH = 2 ** 20;

function lenientRecord(text: string): JsonRecord | undefined {
  return text.length <= MAX_LOCATED_LENGTH && /^\s*[[{"`]/.test(text)
    ? parseRecord(text).record
    : undefined;
}

function extentOf(node: Node): Offsets {
  return [
    node.parent?.type === "property" ? node.parent.offset : node.offset,
    node.offset + node.length,
  ];
}

function misnamedChild(node: Node, key: Key): Node | undefined {
  if (typeof key !== "string" || node.type !== "object") return undefined;
  const folded = foldKey(key);
  return node.children?.find(({ children }) => foldKey(String(children?.[0]?.value)) === folded)
    ?.children?.[1];
}

function wrappedValue({ children = [] }: Node): Node | undefined {
  const [key, value] = children.length === 1 ? (children[0]?.children ?? []) : [];
  return /^(arguments|input|parameters|args|item)$/.test(key?.value) ? value : undefined;
}

/** A stretch of the value of the string at `path`. All of what is there, if that is no string. */
export function rangeInString(outermost: JsonRecord, at: Path, [start, end]: Offsets): Range {
  const [record, path] = outermost.holderOf(at);
  const { type, offset, length } = record.nodeAt(path);
  if (type !== "string") return record.range(offset, offset + length);
  const from = writtenOffset(record.text, offset, start);
  // A stream that is kept as a string is not the string that was meant, but holds it.
  const isThatString = typeof valueAt(record.value, path) === "string";
  return isThatString
    ? record.range(from, writtenOffset(record.text, from - 1, end - start))
    : record.range(offset, offset + length);
}

/** Where a field is in the JSON text of arguments. Undefined if it is not there. */
export function offsetsOfField(text: string, path: Path): Offsets | undefined {
  const record = lenientRecord(text);
  if (!record || path.length === 0) return undefined;
  const { start, end } = new FieldLocator(record, [], undefined).field(path);
  return [record.offsetAt(start), record.offsetAt(end)];
}
