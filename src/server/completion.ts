import { findNodeAtOffset, type Node } from "jsonc-parser";
import { type CompletionItem, CompletionItemKind, InsertTextFormat } from "vscode-languageserver";
import { nonEmpty } from "../core/json";
import { describeExpected } from "../core/messages/wording";
import type { Branch } from "../core/schema/branch";
import { BOOLEAN, NULL } from "../core/schema/jsonTypes";
import { schemaOf, schemasUnder } from "../core/schema/schema";
import { childOf, type JsonRecord, type Position } from "../json/record";
import { splitRecords } from "../json/split";
import { isFixture } from "../project/fixtureName";
import { type ArgumentsCursor, cursorIn } from "./cursor";
import { type CheckedDocument, callAt } from "./file";

/** Reads the case under the cursor itself, since a half-typed one is not among the file's calls. */
export function completions(
  file: CheckedDocument,
  position: Position,
  snippets: boolean,
): CompletionItem[] | null {
  if (!isFixture(file.path)) return null;
  const record = [...splitRecords(file.path, file.text)].findLast(
    (parsed) => parsed.record && parsed.record.firstLine <= position.line,
  )?.record;
  if (!record) return null;
  const offset = record.offsetAt(position);
  const call = callAt(file, position);
  if (call?.argumentsAt && call.definition && call.record.text === record.text) {
    const cursor = cursorIn(record.text, record.nodeAt(call.argumentsAt), offset);
    if (cursor) return argumentItems(record, cursor, call.definition.inputSchema, snippets);
  }

  const holder = caseAround(findNodeAtOffset(record.nodeAt([]), offset));
  const tool = holder && childOf(holder, "tool");
  if (!holder || tool?.type !== "string") return null;
  if (tool.offset < offset && offset < tool.offset + tool.length) {
    return toolItems(file, record, tool);
  }
  const sent = childOf(holder, "arguments");
  const cursor = sent && cursorIn(record.text, sent, offset);
  if (!cursor) return null;
  const definition = file.tools().find(({ name }) => name === tool.value);
  return argumentItems(record, cursor, definition?.inputSchema, snippets);
}

/** The outermost, since arguments may have a field named `tool`. */
function caseAround(node: Node | undefined): Node | undefined {
  return node && (caseAround(node.parent) ?? (childOf(node, "tool") && node));
}

function toolItems(
  file: CheckedDocument,
  record: JsonRecord,
  { offset, length }: Node,
): CompletionItem[] {
  return file.tools().map(({ name, description }) => ({
    label: name,
    kind: CompletionItemKind.Function,
    documentation: description,
    filterText: JSON.stringify(name),
    textEdit: { range: record.range(offset, offset + length), newText: JSON.stringify(name) },
  }));
}

function argumentItems(
  record: JsonRecord,
  cursor: ArgumentsCursor,
  inputSchema: object | undefined,
  snippets: boolean,
): CompletionItem[] {
  const { path, atKey, start, end, escaped, hasColon, needsComma } = cursor;
  const inserting = (json: string): Omit<CompletionItem, "label"> => {
    const text = escaped ? JSON.stringify(json).slice(1, -1) : json;
    // After a key, the cursor belongs before the comma, where the value goes.
    const asSnippet = snippets && atKey && needsComma;
    const newText = asSnippet ? `${text.replace(/[\\$}]/g, "\\$&")}$0` : text;
    return {
      filterText: text,
      insertTextFormat: asSnippet ? InsertTextFormat.Snippet : InsertTextFormat.PlainText,
      textEdit: { range: record.range(start, end), newText: needsComma ? `${newText},` : newText },
    };
  };
  const branches = schemasUnder(
    schemaOf(inputSchema, "full"),
    atKey ? path.slice(0, -1) : path,
  ).flatMap((schema) => schema.branches);
  const present = new Set(atKey ? cursor.otherKeys() : []);
  const items = atKey
    ? branches
        .flatMap((branch) => branch.properties)
        .filter(({ name }) => !present.has(name))
        .map(
          ({ name, schema, required }): CompletionItem => ({
            label: name,
            kind: CompletionItemKind.Field,
            detail: `${describeExpected(schema)}, ${required ? "required" : "optional"}`,
            documentation: nonEmpty(schema.sources[0]?.description),
            sortText: `${required ? 0 : 1}${name}`,
            ...inserting(`${JSON.stringify(name)}${hasColon ? "" : escaped ? ":" : ": "}`),
          }),
        )
    : branches.flatMap(valuesOf).map(
        (value): CompletionItem => ({
          label: JSON.stringify(value),
          kind: CompletionItemKind.EnumMember,
          ...inserting(JSON.stringify(value)),
        }),
      );
  return [...new Map(items.map((item) => [item.label, item])).values()];
}

/** The values that can be listed. A schema that names no type allows too many. */
function valuesOf({ members, typeList }: Branch): readonly unknown[] {
  return (
    members ?? [
      ...(typeList.includes(BOOLEAN) ? [true, false] : []),
      ...(typeList.includes(NULL) ? [null] : []),
    ]
  );
}
