import { WRAPPER } from "../apis/mendedTools";
import { copyKeepingDigits, stringify } from "../apis/rawJson";
import { cut, equalJson, isObject, type JsonObject, listOf, nonEmpty } from "../core/json";
import { DEFINITIONS, subschemas } from "./subschemas";

// Changes to a schema, made in place. After each, every value that was valid still is.

const MAX_NOTE_LENGTH = 500;

/** Takes keywords out, and tells the model of them in the description. */
export function describeInstead(node: JsonObject, ...keywords: string[]): void {
  const moved = Object.fromEntries(keywords.map((keyword) => [keyword, node[keyword]]));
  for (const keyword of keywords) delete node[keyword];
  const note = `Must also satisfy ${cut(stringify(moved), MAX_NOTE_LENGTH)}`;
  node.description = [nonEmpty(node.description), note].filter(Boolean).join("\n");
}

/** Adds what `other` says. Where both say a thing, the node's own word stands, which can only loosen it. */
export function merge(node: JsonObject, other: unknown): void {
  if (!isObject(other)) return;
  const hasFields = (schema: JsonObject): boolean =>
    Boolean(schema.properties || schema.patternProperties);
  // Each of these speaks of what its own schema leaves over, which would now be something else.
  const leftOver = [
    ...(hasFields(node) && hasFields(other) ? ["additionalProperties"] : []),
    ...(node.prefixItems || other.prefixItems ? ["items"] : []),
  ];
  const { properties, required } = node;
  for (const [key, value] of Object.entries(other)) if (!(key in node)) node[key] = value;
  for (const key of leftOver) if (key in other && node[key] !== other[key]) delete node[key];
  if (isObject(properties) && isObject(other.properties))
    node.properties = { ...other.properties, ...properties };
  if (Array.isArray(required))
    node.required = [...new Set([...required, ...listOf(other.required)])];
}

export function mergeAllOf(node: JsonObject, resolve: (branch: unknown) => unknown): void {
  const branches = listOf(node.allOf);
  delete node.allOf;
  for (const branch of branches) merge(node, resolve(branch));
}

/** One object with the fields of all its alternatives. A field is required if each requires it. */
export function flattenUnion(
  node: JsonObject,
  keyword: string,
  resolve: (branch: unknown) => unknown,
): void {
  const branches = listOf(node[keyword]).map(resolve).filter(isObject);
  const fields = new Map<string, unknown[]>();
  for (const { properties } of branches) {
    for (const [name, field] of Object.entries(isObject(properties) ? properties : {})) {
      const forms = fields.get(name) ?? [];
      if (!forms.some((form) => equalJson(form, field))) fields.set(name, [...forms, field]);
    }
  }
  const needs = branches.map(({ required }) => listOf(required));
  const required = needs[0]?.filter((name) => needs.every((names) => names.includes(name))) ?? [];
  // A branch that leaves a field open lets it have any value.
  const isOpen = (name: string): boolean =>
    branches.some(
      ({ properties, additionalProperties: others, patternProperties: patterned }) =>
        !(isObject(properties) && name in properties) && (others !== false || patterned),
    );
  const properties = Array.from(fields, ([name, forms]) => {
    const anyOf = isOpen(name) ? [...forms, {}] : forms;
    return [name, anyOf.length > 1 ? { anyOf } : anyOf[0]];
  });
  node[keyword] = branches.map(({ properties: own, required }) => ({
    fields: isObject(own) ? Object.keys(own) : undefined,
    required,
  }));
  describeInstead(node, keyword);
  merge(node, {
    type: "object",
    properties: Object.fromEntries(properties),
    ...(required.length > 0 && { required }),
  });
}

/** A list that takes each of a tuple's values in any place. */
export function untuple(node: JsonObject): void {
  const [head, tail] = node.prefixItems ? ["prefixItems", "items"] : ["items", "additionalItems"];
  const [members, rest] = [listOf(node[head]), node[tail]];
  const isClosed = rest === false || Number(node.maxItems) <= members.length;
  const all = isClosed ? members : [...members, isObject(rest) ? rest : {}];
  const anyOf = all.filter((form, at) => all.findIndex((same) => equalJson(same, form)) === at);
  describeInstead(node, head);
  delete node[tail];
  node.items = anyOf.length > 1 ? { anyOf } : (anyOf[0] ?? {});
  if (rest === false) node.maxItems ??= members.length;
}

/** An object whose one field is the schema. Its definitions stay where references look for them. */
export function wrapped(schema: JsonObject): JsonObject {
  const { $schema: _dialect, $id: _id, $defs, definitions, ...inner } = copyKeepingDigits(schema);
  const outer = { type: "object", properties: { [WRAPPER]: inner }, required: [WRAPPER] };
  const whole = {
    ...outer,
    ...(isObject($defs) && { $defs }),
    ...(isObject(definitions) && { definitions }),
  };
  for (const [node] of subschemas(whole)) {
    const [start, first = ""] = nonEmpty(node.$ref)?.split("/") ?? [];
    if (start === "#" && !DEFINITIONS.includes(first))
      node.$ref = `#/properties/${WRAPPER}${String(node.$ref).slice(1)}`;
  }
  return whole;
}
