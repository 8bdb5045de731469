import type { Node, NodeType } from "jsonc-parser";
import { skipSpace, spansInside } from "../core/jsonText";

/**
 * The tree of a text that `JSON.parse` has accepted, whose nodes are made when they are asked for.
 * jsonc-parser's whole tree takes up to forty times the text in memory, and a log may have 128 MiB.
 */
export function lazyTree(text: string): Node {
  return new LazyNode(text, [skipSpace(text, 0), text.trimEnd().length], undefined);
}

const TYPES: Record<string, NodeType> = {
  '"': "string",
  "{": "object",
  "[": "array",
  n: "null",
  t: "boolean",
  f: "boolean",
};

/** A shorter value is read again when it is asked for, so that what was looked at does not pile up. */
const KEPT_FROM_LENGTH = 4096;

class LazyNode implements Node {
  readonly type: NodeType;
  readonly offset: number;
  readonly length: number;
  private kept: Node[] | undefined;

  constructor(
    private readonly text: string,
    [start, end]: [number, number],
    readonly parent: Node | undefined,
  ) {
    this.type = TYPES[text.charAt(start)] ?? "number";
    this.offset = start;
    this.length = end - start;
  }

  get value(): unknown {
    const { text, offset, length } = this;
    return this.hasChildren ? undefined : JSON.parse(text.slice(offset, offset + length));
  }

  get children(): Node[] | undefined {
    if (!this.hasChildren) return undefined;
    const children = this.kept ?? [...this.eachChild()];
    if (this.length >= KEPT_FROM_LENGTH) this.kept = children;
    return children;
  }

  private get hasChildren(): boolean {
    return this.type === "object" || this.type === "array";
  }

  private *eachChild(): Generator<Node> {
    const { text } = this;
    const spans = spansInside(text, this.offset);
    for (const span of spans) {
      if (this.type === "array") {
        yield new LazyNode(text, span, this);
        continue;
      }
      const valueSpan: [number, number] = spans.next().value;
      const [offset] = span;
      const children: Node[] = [];
      const length = valueSpan[1] - offset;
      const property: Node = { type: "property", offset, length, parent: this, children };
      children.push(new LazyNode(text, span, property), new LazyNode(text, valueSpan, property));
      yield property;
    }
  }
}
