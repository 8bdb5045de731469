import type { Node } from "jsonc-parser";
import { type Position, type Range, TextDocument } from "vscode-languageserver-textdocument";
import { type Key, type Path, parseJson, valueAt } from "../core/json";
import { writtenOffset } from "./escapedString";
import { lazyTree } from "./lazyNode";

export type { Position, Range };

/** One JSON value of a file: all of it, or one line. Offsets are worked out only when asked for. */
export class JsonRecord {
  private document: TextDocument | undefined = undefined;
  /** By the offset of the string that holds each. */
  private embedded: Map<number, JsonRecord | undefined> | undefined = undefined;
  private hasOneLine: boolean | undefined = undefined;

  /** What a logger wrote before it on its line, such as a time and a level. */
  prefix: string | undefined;
  /** Where `text` starts in its first line, for an item of a list that is too long to read whole. */
  firstColumn = 0;

  /** `text` starts at the beginning of line `firstLine`, counted from 0. Unless it is strict JSON, it needs `tree`. */
  constructor(
    readonly text: string,
    readonly value: unknown,
    readonly firstLine: number,
    private tree?: Node,
  ) {}

  /** The node at `path`, or the nearest one above it. */
  nodeAt(path: Path): Node {
    this.tree ??= lazyTree(this.text);
    let node = this.tree;
    for (const key of path) {
      const child = childOf(node, key);
      if (!child) break;
      node = child;
    }
    return node;
  }

  rangeAt(path: Path): Range {
    const [holder, inner] = this.holderOf(path);
    const { offset, length } = holder.nodeAt(inner);
    return holder.range(offset, offset + length);
  }

  /** Of the key that `path` ends in, if it does, since its value may take many lines. */
  keyRangeAt(path: Path): Range {
    const [holder, inner] = this.holderOf(path);
    const last = inner.at(-1);
    const siblings = holder.nodeAt(inner.slice(0, -1)).children;
    const key = siblings?.findLast(({ children }) => children?.[0]?.value === last)?.children?.[0];
    return key && typeof last === "string"
      ? holder.range(key.offset, key.offset + key.length)
      : this.rangeAt(path);
  }

  /** Where `path` leads into a string of JSON: that as a record, with the rest of the path. Else this one. */
  holderOf(path: Path): [JsonRecord, Path] {
    let { value } = this;
    for (const [at, key] of path.entries()) {
      const inner = typeof value === "string" && this.recordIn(path.slice(0, at), value);
      if (inner) return inner.holderOf(path.slice(at));
      value = valueAt(value, [key]);
    }
    return [this, path];
  }

  /** The line on which `path` starts. For a record of one line, that takes no parsing. */
  lineAt(path: Path): number {
    return this.isOneLine ? this.firstLine : this.rangeAt(path).start.line;
  }

  get isOneLine(): boolean {
    const { text } = this;
    // To an editor, a carriage return ends a line by itself too.
    this.hasOneLine ??= !text.includes("\n") && [-1, text.length - 1].includes(text.indexOf("\r"));
    return this.hasOneLine;
  }

  offsetAt({ line, character }: Position): number {
    return this.lines().offsetAt({ line: line - this.firstLine, character });
  }

  range(start: number, end: number): Range {
    return { start: this.positionAt(start), end: this.positionAt(end) };
  }

  private recordIn(path: Path, text: string): JsonRecord | undefined {
    const node = this.nodeAt(path);
    this.embedded ??= new Map();
    if (!this.embedded.has(node.offset)) {
      const value = parseJson(text);
      this.embedded.set(
        node.offset,
        value ? new EmbeddedRecord(text, value, this, node) : undefined,
      );
    }
    return this.embedded.get(node.offset);
  }

  private positionAt(offset: number): Position {
    const { line, character } = this.lines().positionAt(offset);
    return {
      line: line + this.firstLine,
      character: character + (line === 0 ? this.firstColumn : 0),
    };
  }

  private lines(): TextDocument {
    this.document ??= TextDocument.create("", "", 0, this.text);
    return this.document;
  }
}

/** JSON that is written inside a string of another record. Its ranges are those in the file. */
class EmbeddedRecord extends JsonRecord {
  constructor(
    text: string,
    value: unknown,
    private readonly outer: JsonRecord,
    private readonly string: Node,
  ) {
    super(text, value, outer.firstLine);
  }

  override range(start: number, end: number): Range {
    const { text } = this.outer;
    const from = writtenOffset(text, this.string.offset, start);
    return this.outer.range(from, writtenOffset(text, from - 1, end - start));
  }
}

/** Of a repeated key the last wins, as in `JSON.parse`. */
export function childOf(node: Node, key: Key): Node | undefined {
  if (typeof key === "number") return node.type === "array" ? node.children?.[key] : undefined;
  if (node.type !== "object") return undefined;
  return node.children?.findLast((property) => property.children?.[0]?.value === key)
    ?.children?.[1];
}

export function lineRange(line: number, length = 0): Range {
  return { start: { line, character: 0 }, end: { line, character: length } };
}

export function contains({ start, end }: Range, position: Position): boolean {
  return !isBefore(position, start) && !isBefore(end, position);
}

export function overlaps(a: Range, b: Range): boolean {
  return !isBefore(a.end, b.start) && !isBefore(b.end, a.start);
}

function isBefore(a: Position, b: Position): boolean {
  return a.line < b.line || (a.line === b.line && a.character < b.character);
}
