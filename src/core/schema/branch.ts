import { equalJson, isObject, type JsonObject, type Key, listOf, own } from "../json";
import { type Assertion, readAssertions, readCount } from "./assertions";
import { ANY, NULL, NUMBER, readTypes, STRING, typeOf } from "./jsonTypes";
import { type KeyRule, readKeyRule } from "./otherKeys";
import type { Schema, SchemaFamily, SchemaMode } from "./schema";

/** The blocking keywords of one or more schemas that all apply, merged. */
export interface Branch {
  sources: readonly JsonObject[];
  /** Bits of the types that a value may have, narrowed to those of `members`. */
  types: number;
  /** The same types one by one, as the schema lists them. Empty if it names none. */
  typeList: readonly number[];
  /** The values allowed by `enum` and `const`. */
  members: readonly unknown[] | undefined;
  /** `members` as the schema writes them. */
  writtenMembers: readonly unknown[] | undefined;
  properties: readonly Property[];
  byName: ReadonlyMap<string, Property>;
  requiredCount: number;
  /** The schema invites fields that it does not name. */
  open: boolean;
  /** The schema of a key that `properties` lacks, where any such key has one. */
  otherKey: ((key: string) => Schema) | undefined;
  assertions: readonly Assertion[];
  minItems: number;
  prefixItems: readonly Schema[];
  /** For the items past `prefixItems`. */
  items: Schema | undefined;
  replacesState: boolean;
}

export interface Property {
  name: string;
  schema: Schema;
  required: boolean;
  /** A string here is a path, which a model may have written as a Markdown link. */
  isPath: boolean;
}

const PATH_FIELDS = new Set([
  "path",
  "base",
  "file",
  "file_path",
  "filePath",
  "out_path",
  "dir",
  "directory",
]);

type SchemaOf = (sources: readonly unknown[]) => Schema;

/** A keyword of the wrong form is ignored, so that nothing valid is ever refused for it. */
export function readBranch(
  sources: readonly JsonObject[],
  mode: SchemaMode,
  family: SchemaFamily,
): Branch {
  const schemaOf: SchemaOf = (children) => family.schemaOf(children, mode);
  const followed = mode === "full" ? sources : [];
  const keyRules = followed.flatMap((source) => readKeyRule(source, family.resolve) ?? []);
  const typeList = readTypeList(sources);
  const declared = typeList?.reduce((types, type) => types | type, 0) ?? ANY;
  const { members, writtenMembers } = readMembers(sources, mode, declared);
  const properties = readProperties(sources, keyRules, schemaOf);
  const arrays = sources.map((source) => readItems(source, mode));
  const tupleLength = Math.max(0, ...arrays.map(({ prefix }) => prefix.length));
  const rest = arrays
    .map((array) => array.rest)
    .filter((schema) => isObject(schema) || schema === false);
  return {
    sources,
    types:
      declared & (members?.reduce((types: number, member) => types | typeOf(member), 0) ?? ANY),
    typeList: typeList ?? [],
    members,
    writtenMembers,
    properties,
    byName: new Map(properties.map((property) => [property.name, property])),
    requiredCount: properties.filter(({ required }) => required).length,
    open: sources.some(allowsMore) || !sources.some((source) => isObject(source.properties)),
    otherKey:
      keyRules.length > 0 ? (key) => schemaOf(keyRules.flatMap((rule) => rule(key))) : undefined,
    assertions: followed.flatMap((source) => readAssertions(source, family)),
    minItems: Math.max(0, ...sources.map(({ minItems }) => readCount(minItems) ?? 0)),
    prefixItems: Array.from({ length: tupleLength }, (_, index) =>
      schemaOf(mode === "full" ? arrays.map(({ prefix, rest }) => prefix[index] ?? rest) : []),
    ),
    items: rest.length > 0 ? schemaOf(rest) : undefined,
    replacesState: sources.some((source) => source["x-replaces-state"] === true),
  };
}

export function itemSchema(branch: Branch, index: number): Schema | undefined {
  return index < branch.prefixItems.length ? branch.prefixItems[index] : branch.items;
}

/** The schema of an item, or of a key under `properties`. */
export function declaredAt(branch: Branch, key: Key): Schema | undefined {
  return typeof key === "number" ? itemSchema(branch, key) : branch.byName.get(key)?.schema;
}

/** The schema of an item, or of a key whether it is declared or not. */
export function schemaAt(branch: Branch, key: Key): Schema | undefined {
  if (typeof key === "number") return itemSchema(branch, key);
  return branch.byName.get(key)?.schema ?? branch.otherKey?.(key);
}

export function isMember(members: readonly unknown[], value: unknown): boolean {
  if (typeof value !== "object" || value === null) return members.includes(value);
  return members.some((member) => equalJson(member, value));
}

function readTypeList(sources: readonly JsonObject[]): number[] | undefined {
  let list: number[] | undefined;
  for (const source of sources) {
    const types = readTypes(source.type);
    if (!types) continue;
    if (source.nullable === true) types.push(NULL);
    const allowed = types.reduce((all, type) => all | type);
    list = [...new Set(list ? list.map((type) => type & allowed).filter(Boolean) : types)];
  }
  return list;
}

function readMembers(
  sources: readonly JsonObject[],
  mode: SchemaMode,
  types: number,
): Pick<Branch, "members" | "writtenMembers"> {
  const lists: unknown[][] = [];
  for (const source of sources) {
    const orNull = source.nullable === true ? [null] : [];
    if (Array.isArray(source.enum)) lists.push([...new Set([...source.enum, ...orNull])]);
    if (mode === "full" && source.const !== undefined) lists.push([source.const, ...orNull]);
  }
  const [first, ...others] = lists;
  if (!first) return { members: undefined, writtenMembers: undefined };

  // Gemini's dialect can only write an enum's members as strings, whatever the type.
  const numeric = (types & NUMBER) !== 0 && (types & STRING) === 0;
  const meant = (member: unknown): unknown =>
    numeric && typeof member === "string" && /^-?\d+(\.\d+)?$/.test(member)
      ? Number(member)
      : member;
  const constraints = others.map((list) => list.map(meant));
  const writtenMembers = first.filter(
    (member) =>
      (typeOf(meant(member)) & types) !== 0 &&
      constraints.every((list) => isMember(list, meant(member))),
  );
  return { members: writtenMembers.map(meant), writtenMembers };
}

function readProperties(
  sources: readonly JsonObject[],
  keyRules: readonly KeyRule[],
  schemaOf: SchemaOf,
): Property[] {
  const tables = sources.map((source) => source.properties).filter(isObject);
  const required = new Set(
    sources.flatMap((source) => listOf(source.required)).filter((name) => typeof name === "string"),
  );
  const declared = new Set(tables.flatMap((table) => Object.keys(table)));
  return [...new Set([...declared, ...required])].map((name) => ({
    name,
    schema: schemaOf([
      ...tables.map((table) => own(table, name)),
      ...keyRules.flatMap((rule) => rule(name)),
    ]),
    required: required.has(name),
    isPath: PATH_FIELDS.has(name) && declared.has(name),
  }));
}

function readItems(source: JsonObject, mode: SchemaMode): { prefix: unknown[]; rest: unknown } {
  const { items, prefixItems, additionalItems } = source;
  const isFull = mode === "full";
  // Before draft 2020-12, a tuple was a list under `items`.
  if (Array.isArray(items)) return { prefix: items, rest: isFull ? additionalItems : undefined };
  const unevaluated = isFull && !sharesItems(source) ? source.unevaluatedItems : undefined;
  return { prefix: listOf(prefixItems), rest: items ?? unevaluated };
}

/** Other schemas may evaluate its items, so `unevaluatedItems` cannot be read from it alone. */
export function sharesItems(source: JsonObject): boolean {
  return ["$ref", "allOf", "anyOf", "oneOf", "if", "contains"].some((keyword) => keyword in source);
}

function allowsMore({ additionalProperties, patternProperties }: JsonObject): boolean {
  if (additionalProperties === true || isObject(additionalProperties)) return true;
  return (
    isObject(patternProperties) &&
    Object.values(patternProperties).some((schema) => schema !== false)
  );
}
