import { isObject, type JsonObject, listOf } from "../json";
import { isSchema } from "./assertions";
import { readPattern } from "./patterns";
import type { Resolve } from "./references";

/** The schemas that a key's value must fit, other than one under `properties`. */
export type KeyRule = (key: string) => unknown[];

/** Reads `patternProperties`, `additionalProperties` and `unevaluatedProperties`. */
export function readKeyRule(source: JsonObject, resolve: Resolve): KeyRule | undefined {
  const patterns = patternsIn(source);
  const hasAdditional = isSchema(source.additionalProperties);
  const rest = hasAdditional ? source.additionalProperties : source.unevaluatedProperties;
  const declaring = hasAdditional ? [source] : evaluating(source, resolve);
  const hasRest = isSchema(rest) && rest !== true && declaring !== undefined;
  if (!hasRest && patterns.length === 0) return undefined;

  const tables = (declaring ?? []).map(({ properties }) => properties).filter(isObject);
  const allPatterns = (declaring ?? []).flatMap(patternsIn);
  // A pattern that cannot be read may be the one that allows the key.
  const isDeclared = (key: string): boolean =>
    tables.some((table) => Object.hasOwn(table, key)) ||
    allPatterns.some(({ regExp }) => regExp?.test(key) ?? true);
  return (key) =>
    hasRest && !isDeclared(key)
      ? [rest]
      : patterns.filter(({ regExp }) => regExp?.test(key)).map(({ schema }) => schema);
}

function patternsIn(source: JsonObject): { regExp: RegExp | undefined; schema: unknown }[] {
  const table = isObject(source.patternProperties) ? source.patternProperties : {};
  return Object.entries(table).map(([pattern, schema]) => ({
    regExp: readPattern(pattern),
    schema,
  }));
}

/**
 * The schemas whose keys `unevaluatedProperties` spares. One that the value may not fit counts too,
 * which refuses nothing valid. Undefined if one of them may take any key.
 */
function evaluating(source: JsonObject, resolve: Resolve): JsonObject[] | undefined {
  if (!isSchema(source.unevaluatedProperties)) return undefined;
  const reached = new Set([source]);
  for (const schema of reached) {
    const target = resolve(schema);
    const takesAny =
      schema !== source && (schema.additionalProperties || schema.unevaluatedProperties);
    if (takesAny || schema.$dynamicRef || (schema.$ref && target === undefined)) return undefined;
    const inPlace = [
      target,
      ...["if", "then", "else"].map((keyword) => schema[keyword]),
      ...[schema.allOf, schema.anyOf, schema.oneOf].flatMap(listOf),
      ...[schema.dependentSchemas, schema.dependencies].filter(isObject).flatMap(Object.values),
    ];
    for (const inner of inPlace.filter(isObject)) reached.add(inner);
  }
  return [...reached];
}
