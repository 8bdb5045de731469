import { isObject, type JsonObject, type Path } from "../core/json";

export const DEFINITIONS = ["$defs", "definitions"];
const TABLES = ["properties", "patternProperties", "dependentSchemas", ...DEFINITIONS];
const HOLDERS = [
  ...["items", "prefixItems", "additionalItems", "additionalProperties", "propertyNames"],
  ...["anyOf", "oneOf", "allOf", "not", "if", "then", "else", "contains"],
];

/** A schema and all those inside it, outermost first. Whoever is given one may change it before the walk goes into it. */
export function* subschemas(schema: unknown, path: Path = []): Generator<[JsonObject, Path]> {
  if (!isObject(schema)) return;
  yield [schema, path];
  for (const [keyword, held] of Object.entries(schema)) {
    if (TABLES.includes(keyword) && isObject(held)) {
      for (const [key, inner] of Object.entries(held))
        yield* subschemas(inner, [...path, keyword, key]);
    } else if (HOLDERS.includes(keyword) && Array.isArray(held)) {
      for (const [at, inner] of held.entries()) yield* subschemas(inner, [...path, keyword, at]);
    } else if (HOLDERS.includes(keyword)) {
      yield* subschemas(held, [...path, keyword]);
    }
  }
}
