import { isTextList, type JsonObject, listOf } from "../core/json";
import type { References } from "./references";
import { describeInstead, mergeAllOf, untuple } from "./schemaEdits";
import { DEFINITIONS } from "./subschemas";
import { looser, type SchemaFlaw } from "./toolRule";

/** The Schema of Google's SDK, which a function's `parameters` must be. `parametersJsonSchema` takes more. */
export const GEMINI_KEYWORDS = [
  ...["type", "nullable", "anyOf", "enum", "format", "pattern", "minimum", "maximum"],
  ...["minLength", "maxLength", "items", "minItems", "maxItems", "properties", "required"],
  ...["minProperties", "maxProperties", "propertyOrdering"],
  ...["title", "description", "default", "example"],
];

/** They say nothing of which values are valid. */
const ANNOTATION = /^(x-|\$(schema|id|comment)$|examples$|deprecated$|(read|write)Only$)/;

export function geminiFlaws(node: JsonObject, references: References): SchemaFlaw[] {
  return Object.keys(node).flatMap((keyword): SchemaFlaw | SchemaFlaw[] => {
    const value = node[keyword];
    const problem = `"${keyword}" is not known.`;
    const flaw = (change: string, fix: () => unknown, quickFix?: string): SchemaFlaw => ({
      ...{ keyword, problem, change, quickFix },
      fix: () => void fix(),
    });
    const replace = (by: JsonObject) => (): void => {
      delete node[keyword];
      Object.assign(node, by);
    };
    if (keyword === "type" && Array.isArray(value)) return typeListFlaw(node, value);
    if (keyword === "enum" && !isTextList(value))
      return looser(node, keyword, '"enum" has a value that is no string.');
    // A rule of its own writes references out.
    if (GEMINI_KEYWORDS.includes(keyword) || keyword === "$ref") return [];
    if (ANNOTATION.test(keyword)) return flaw("Dropped it.", replace({}), `Remove "${keyword}"`);
    if (
      DEFINITIONS.includes(keyword) ||
      (keyword === "additionalProperties" && typeof value === "boolean")
    )
      return flaw("Dropped it.", replace({}));
    if (keyword === "const" && typeof value === "string")
      return flaw(
        'Wrote it as "enum".',
        replace({ type: "string", enum: [value] }),
        'Write it as "enum"',
      );
    if (keyword === "oneOf" && !node.anyOf)
      return flaw('Wrote it as "anyOf".', replace({ anyOf: value }), 'Write it as "anyOf"');
    if (keyword === "allOf")
      return flaw("Merged its branches.", () => mergeAllOf(node, references.written));
    if (keyword === "prefixItems")
      return flaw("Made it a list that takes each of them.", () => untuple(node));
    return looser(node, keyword, problem);
  });
}

function typeListFlaw(node: JsonObject, list: readonly unknown[]): SchemaFlaw {
  const types = list.filter((type) => type !== "null");
  const fix = (): void => {
    if (types.length < list.length) node.nullable = true;
    if (types.length === 1) node.type = types[0];
    else if (listOf(node.anyOf).length > 0 || types.length === 0) describeInstead(node, "type");
    else {
      delete node.type;
      node.anyOf = types.map((type) => ({ type }));
    }
  };
  return {
    keyword: "type",
    problem: '"type" is a list.',
    change: "Wrote it as one type, or a union.",
    clue: "repeating",
    fix,
  };
}
