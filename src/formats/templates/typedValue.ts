import { isObject, parseJson } from "../../core/json";
import { PYTHON_WORDS } from "../../core/repairs/textRepairs";
import { ANY, STRING } from "../../core/schema/jsonTypes";
import { type Schema, schemaOf, typesOf } from "../../core/schema/schema";
import { fitsOutside } from "../../core/schema/validate";
import type { OfferedTools } from "./template";

/** The schemas that a value may fit, one for each branch of a union around it. Empty if unknown. */
export type Expected = readonly Schema[];

/**
 * The JSON for a value of a template that writes strings bare and all else as JSON. JSON is kept as
 * written, so that no digit is lost.
 */
export function typedJson(raw: string, expected: Expected): string {
  const types = expectedTypes(expected);
  const asString = JSON.stringify(raw);
  if (types === STRING) return asString;
  const written = raw.trim();
  // Older Qwen templates print values as Python does.
  const json = (types === ANY ? undefined : PYTHON_WORDS.get(written)) ?? written;
  const value = parseJson(json);
  // Where no string will do, it is judged as a null in JSON would be.
  if (value === null && !(types & STRING)) return json;
  if (value === undefined || typeof value === "string" || !allows(expected, value)) return asString;
  // A template would not have written the number 1.1 as `1.10`, or with spaces around it.
  const readsAsText = typeof value === "number" && String(value) !== raw && allows(expected, raw);
  return readsAsText ? asString : json;
}

/** The JSON for a value whose tag says whether it is a string. */
export function markedJson(raw: string, isString: boolean): string {
  return isString || parseJson(raw) === undefined ? JSON.stringify(raw) : raw.trim();
}

export function expectedInput(name: string, tools: OfferedTools): Expected {
  const schema = tools.schemaFor(name);
  return schema ? [schemaOf(schema, "full")] : [];
}

export function expectedField(parent: Expected, key: string): Expected {
  const declared = parent.flatMap(({ branches }) =>
    branches.flatMap(({ byName }) => byName.get(key)?.schema ?? []),
  );
  if (declared.length > 0) return [...new Set(declared)];
  return parent
    .flatMap(({ sources }) => sources.map((source) => source.additionalProperties))
    .filter(isObject)
    .map((source) => schemaOf(source, "full"));
}

export function expectedTypes(expected: Expected): number {
  return expected.length === 0
    ? ANY
    : expected.reduce((all, alternative) => all | typesOf(alternative), 0);
}

function allows(expected: Expected, value: unknown): boolean {
  return (
    expected.length === 0 ||
    expected.some(({ branches }) => branches.some((branch) => fitsOutside(branch, value)))
  );
}
