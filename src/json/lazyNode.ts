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

const KEPT_ITEMS = 2000;
const NOTHING: Iterator<Node> = [].values();

export class LazyNode implements Node {
  readonly type: NodeType;
  readonly offset: number;
  readonly length: number;
  private readonly found: Node[] = [];
  private unread: Iterator<Node> | undefined;
  private visited: Node | undefined;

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
    return this.hasChildren ? this.readChildren(Number.POSITIVE_INFINITY) : undefined;
  }

  /** Far into a long list, only the last item that was asked for keeps the nodes inside it. */
  itemAt(index: number): Node | undefined {
    const item = this.readChildren(index + 1)[index];
    if (!item || index < KEPT_ITEMS) return item;
    const { offset, length } = item;
    if (this.visited?.offset !== offset)
      this.visited = new LazyNode(this.text, [offset, offset + length], this);
    return this.visited;
  }

  /** Finds at least the first `count`, of a list that may have millions. */
  private readChildren(count: number): Node[] {
    this.unread ??= this.eachChild();
    while (this.found.length < count) {
      const next = this.unread.next();
      if (next.done) {
        // A generator that has ended still takes more memory than the node.
        this.unread = NOTHING;
        break;
      }
      this.found.push(next.value);
    }
    return this.found;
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
