import { createScanner, type Node, parseTree } from "jsonc-parser";
import { TextDocument, type TextEdit } from "vscode-languageserver-textdocument";
import { equalJson, type JsonObject, type Path } from "../core/json";
import { childOf, JsonRecord } from "./record";

export type { TextEdit };

/**
 * Sets one property of the object at `path` and leaves every other byte alone. The parser's own
 * `modify` reformats the neighbouring lines.
 */
export function setProperty(
  record: JsonRecord,
  path: Path,
  key: string,
  value: unknown,
): TextEdit[] {
  const { text } = record;
  const object = record.nodeAt(path);
  const existing = childOf(object, key);
  const neighbour = existing?.parent ?? object.children?.at(-1);
  const indent = neighbour && indentBefore(text, neighbour.offset);
  const lineEnd =
    neighbour && text[neighbour.offset - (indent?.length ?? 0) - 2] === "\r" ? "\r\n" : "\n";
  const written =
    indent === undefined
      ? oneLine(value)
      : JSON.stringify(value, null, indentUnit(text, object, indent)).replaceAll(
          "\n",
          lineEnd + indent,
        );
  const edit = (start: number, end: number, newText: string): TextEdit => ({
    range: record.range(start, end),
    newText,
  });
  if (existing) {
    // Comments inside the old value move to the top of the new one.
    const comments = tokensOf(
      text.slice(existing.offset, existing.offset + existing.length),
    ).flatMap(({ token }) => (token.startsWith("/") ? [token] : []));
    const inner = `${lineEnd}${indent ?? ""}${indent === undefined ? "" : indentUnit(text, object, indent)}`;
    const kept = comments.map((comment) =>
      indent !== undefined
        ? inner + comment
        : ` ${comment}${comment.startsWith("//") ? lineEnd : ""}`,
    );
    return [
      edit(
        existing.offset,
        existing.offset + existing.length,
        written.replace(/^[[{](?![\]}])/, (opener) => opener + kept.join("")),
      ),
    ];
  }

  const property = `${JSON.stringify(key)}: ${written}`;
  if (!neighbour) return [edit(object.offset + 1, object.offset + 1, ` ${property} `)];
  const last = neighbour.children?.[1] ?? neighbour;
  const end = last.offset + last.length;
  if (indent === undefined) return [edit(end, end, `, ${property}`)];

  // A comment after the last property stays on that property's line.
  const tail = tokensOf(text.slice(end, object.offset + object.length - 1));
  const hasComma = tail.some(({ token }) => token === ",");
  const tailEnd = tail.at(-1)?.end ?? 0;
  const line = `${lineEnd}${indent}${property}${hasComma ? "," : ""}`;
  if (tailEnd === 0) return [edit(end, end, `,${line}`)];
  return [...(hasComma ? [] : [edit(end, end, ",")]), edit(end + tailEnd, end + tailEnd, line)];
}

/** Turns the object at `path` from `before` into `after`, and leaves alone the properties that stay. */
export function replaceProperties(
  record: JsonRecord,
  path: Path,
  before: JsonObject,
  after: JsonObject,
): TextEdit[] {
  const { offset, length } = record.nodeAt(path);
  // Each edit is made on the result of the last, with the indentation of the object's first line.
  const margin =
    /^[ \t]*/.exec(record.text.slice(record.text.lastIndexOf("\n", offset) + 1))?.[0] ?? "";
  let text = margin + record.text.slice(offset, offset + length);
  const edit = (editsOf: (object: JsonRecord) => TextEdit[]): void => {
    text = applyEdits(text, editsOf(new JsonRecord(text, undefined, 0, parseTree(text))));
  };
  for (const [key, value] of Object.entries(after)) {
    if (!equalJson(value, before[key])) edit((object) => setProperty(object, [], key, value));
  }
  for (const key of Object.keys(before))
    if (!(key in after)) edit((object) => removeProperty(object, key));
  return [{ range: record.range(offset, offset + length), newText: text.slice(margin.length) }];
}

/** Of a record that is one object. Comments stay. */
function removeProperty(record: JsonRecord, key: string): TextEdit[] {
  const { text } = record;
  const property = childOf(record.nodeAt([]), key)?.parent;
  if (!property) return [];
  const end = property.offset + property.length;
  const isComma = ({ token }: { token: string }): boolean => token === ",";
  const isCode = ({ token }: { token: string }): boolean => !token.startsWith("/");
  const next = tokensOf(text.slice(end)).find(isCode);
  const last = tokensOf(text.slice(0, property.offset)).findLast(isCode);
  const commaEnd =
    next && isComma(next) ? end + next.end : last && isComma(last) ? last.end : undefined;
  // A line break after a comment has to stay where more follows on this line.
  const isWholeLine = /^,?[ \t]*\r?\n/.test(text.slice(end));
  const start = text.slice(0, property.offset).replace(isWholeLine ? /\s+$/ : /[ \t]+$/, "").length;
  const spans = [[start, end], ...(commaEnd === undefined ? [] : [[commaEnd - 1, commaEnd]])];
  return spans.map(([from = 0, to = 0]) => ({ range: record.range(from, to), newText: "" }));
}

export function applyEdits(text: string, edits: TextEdit[]): string {
  return TextDocument.applyEdits(TextDocument.create("", "", 0, text), edits);
}

function oneLine(value: unknown): string {
  // Indented JSON has raw newlines only between its tokens.
  return JSON.stringify(value, null, 1)
    .replace(/(?<=\[)\n *|\n *(?=\])/g, "")
    .replace(/\n */g, " ");
}

/** Undefined unless `offset` is the first thing on its line. */
function indentBefore(text: string, offset: number): string | undefined {
  let start = offset;
  while (text[start - 1] === " " || text[start - 1] === "\t") start--;
  return text[start - 1] === "\n" ? text.slice(start, offset) : undefined;
}

function indentUnit(text: string, object: Node, inner: string): string {
  const outer = indentBefore(text, object.offset + object.length - 1) ?? "";
  return (inner.startsWith(outer) && inner.slice(outer.length)) || "  ";
}

/** Comments too, but no white space. */
function tokensOf(text: string): { token: string; end: number }[] {
  const scanner = createScanner(text);
  const tokens: { token: string; end: number }[] = [];
  while (scanner.getPosition() < text.length) {
    scanner.scan();
    const token = text.slice(scanner.getTokenOffset(), scanner.getPosition());
    if (token.trim() !== "") tokens.push({ token, end: scanner.getPosition() });
  }
  return tokens;
}
