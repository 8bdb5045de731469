import type { Location } from "vscode-languageserver";
import { type Key, type Path, valueAt } from "../core/json";
import { schemaOf, schemasUnder } from "../core/schema/schema";
import { contains, type Position } from "../json/record";
import { cursorIn } from "./cursor";
import { type CheckedDocument, callAt } from "./file";
import { uriOf } from "./uris";

/** From a tool's name to its definition, and from a field to its property in the schema. */
export function definitionAt(file: CheckedDocument, position: Position): Location | null {
  const call = callAt(file, position);
  if (!call?.definition) return null;
  const { schemaAt, file: toolsFile } = call.definition;
  const [record, path] = call.definition.record.holderOf(call.definition.path);
  const uri = toolsFile ? uriOf(toolsFile) : file.uri;

  const sent = call.argumentsAt && call.record.nodeAt(call.argumentsAt);
  const cursor = sent && cursorIn(call.record.text, sent, call.record.offsetAt(position));
  if (!cursor) {
    return contains(call.record.rangeAt(call.nameAt), position)
      ? { uri, range: record.rangeAt(path) }
      : null;
  }

  const schema = valueAt(record.value, [...path, ...schemaAt]);
  const field = cursor.path.slice(
    0,
    cursor.path.findLastIndex((key) => typeof key === "string") + 1,
  );
  const target = schemasUnder(schemaOf(schema, "full"), field)[0]?.sources[0];
  const inSchema = target && pathTo(target, schemaOf(schema, "full").sources[0]);
  if (!inSchema) return null;
  const node = record.nodeAt([...path, ...schemaAt, ...inSchema]);
  return {
    uri,
    range: record.range(
      node.parent?.type === "property" ? node.parent.offset : node.offset,
      node.offset + node.length,
    ),
  };
}

function pathTo(target: object, value: unknown): Path | undefined {
  if (value === target) return [];
  if (typeof value !== "object" || value === null) return undefined;
  const children: Iterable<[Key, unknown]> = Array.isArray(value)
    ? value.entries()
    : Object.entries(value);
  for (const [key, child] of children) {
    const rest = pathTo(target, child);
    if (rest) return [key, ...rest];
  }
  return undefined;
}
