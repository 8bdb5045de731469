import type { Node, NodeType } from "jsonc-parser";
import { stringEnd } from "../../core/json";

/**
 * The tree of a text that `JSON.parse` has accepted. A node's children are found when first asked
 * for, by skipping over their text, so locating one field builds only the nodes on the way to it.
 */
export function lazyTree(text: string): Node {
  const start = skipSpace(text, 0);
  return new LazyNode(text, typeAt(text, start), start, text.trimEnd().length - start, undefined);
}

class LazyNode implements Node {
  private found: Node[] | undefined = undefined;
  private parsed: unknown = undefined;

  constructor(
    private readonly text: string,
    readonly type: NodeType,
    readonly offset: number,
    readonly length: number,
    readonly parent: Node | undefined,
  ) {}

  get value(): unknown {
    if (this.type === "object" || this.type === "array" || this.type === "property")
      return undefined;
    if (this.parsed === undefined) {
      const written = this.text.slice(this.offset, this.offset + this.length);
      this.parsed =
        this.type === "string" && !written.includes("\\")
          ? written.slice(1, -1)
          : JSON.parse(written);
    }
    return this.parsed;
  }

  get children(): Node[] | undefined {
    if (this.type === "object" || this.type === "array") this.found ??= this.findChildren();
    return this.found;
  }

  private findChildren(): Node[] {
    const { text } = this;
    const children: Node[] = [];
    const closer = this.offset + this.length - 1;
    for (let start = skipSpace(text, this.offset + 1); start < closer; ) {
      const keyEnd = this.type === "object" ? valueEnd(text, start) : undefined;
      const valueStart = keyEnd === undefined ? start : afterSeparator(text, keyEnd);
      const end = valueEnd(text, valueStart);
      const property =
        keyEnd === undefined ? undefined : new LazyNode(text, "property", start, end - start, this);
      const value = new LazyNode(
        text,
        typeAt(text, valueStart),
        valueStart,
        end - valueStart,
        property ?? this,
      );
      if (property && keyEnd)
        property.found = [new LazyNode(text, "string", start, keyEnd - start, property), value];
      children.push(property ?? value);
      start = afterSeparator(text, end);
    }
    return children;
  }
}

function typeAt(text: string, at: number): NodeType {
  const first = text[at];
  if (first === '"') return "string";
  if (first === "{") return "object";
  if (first === "[") return "array";
  return first === "n" ? "null" : first === "t" || first === "f" ? "boolean" : "number";
}

function valueEnd(text: string, start: number): number {
  if (text[start] === '"') return stringEnd(text, start) + 1;
  let at = start;
  if (text[start] !== "{" && text[start] !== "[") {
    while (at < text.length && !",]} \t\r\n".includes(text.charAt(at))) at++;
    return at;
  }
  for (let depth = 0; ; at++) {
    const character = text[at];
    if (character === '"') at = stringEnd(text, at);
    else if (character === "{" || character === "[") depth++;
    else if ((character === "}" || character === "]") && --depth === 0) return at + 1;
  }
}

/** Past the colon, comma or closer that follows, and the space around it. */
function afterSeparator(text: string, at: number): number {
  return skipSpace(text, skipSpace(text, at) + 1);
}

function skipSpace(text: string, from: number): number {
  let at = from;
  while (text.charCodeAt(at) <= 0x20) at++;
  return at;
}
