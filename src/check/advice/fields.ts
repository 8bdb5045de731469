import { isObject, own, type Path } from "../../core/json";
import { MAX_DEPTH } from "../../core/limits";
import { type Profile, STANDARD } from "../../core/repairs/profiles";
import { itemSchema } from "../../core/schema/branch";
import { typeOf } from "../../core/schema/jsonTypes";
import { type Schema, schemaOf } from "../../core/schema/schema";
import { type Advisory, MAX_ADVISORIES, subjectOf } from "./advisory";

/** The fields that the core let pass without a look: undeclared, or behind `$ref` or a union. */
export function adviseOnFields(inputSchema: object, input: object, profile: Profile): Advisory[] {
  const advisories: Advisory[] = [];
  const noted = new Set<Schema>();

  function visit(schema: Schema, value: unknown, path: Path): void {
    if (advisories.length >= MAX_ADVISORIES || path.length > MAX_DEPTH) return;
    const keyword = noted.has(schema) ? undefined : keywordNotFollowed(schema, profile);
    if (keyword) {
      noted.add(schema);
      const remedy =
        profile === STANDARD ? "the standard profile does not follow" : "cannot be followed";
      advisories.push({
        code: "unchecked-field",
        path,
        message: `${subjectOf(path)} was not checked against its ${keyword}, which ${remedy}.`,
      });
    }
    if (typeof value !== "object" || value === null) return;
    const [branch, rival] = schema.branches.filter(({ types }) => types & typeOf(value));
    if (!branch || rival) return;
    if (!isObject(value)) {
      for (const [index, item] of (value as unknown[]).entries()) {
        const child = itemSchema(branch, index);
        if (child) visit(child, item, [...path, index]);
      }
      return;
    }
    let declared = 0;
    for (const { name, schema: child } of branch.properties) {
      const item = own(value, name);
      if (item === undefined) continue;
      declared++;
      visit(child, item, [...path, name]);
    }
    const keys = Object.keys(value);
    if (
      keys.length === declared ||
      schema.full.branches.some(({ open, types }) => open && types & typeOf(value))
    ) {
      return;
    }
    const known = new Set(
      schema.full.branches.flatMap(({ properties }) => properties.map(({ name }) => name)),
    );
    for (const key of keys.filter((name) => !known.has(name)).slice(0, MAX_ADVISORIES)) {
      const at = [...path, key];
      advisories.push({
        code: "unknown-field",
        path: at,
        message: `${subjectOf(at)} is not in the schema, and passes through to the tool.`,
      });
    }
  }

  visit(schemaOf(inputSchema, profile.mode), input, []);
  return advisories;
}

const COMPOSING = ["$ref", "anyOf", "oneOf", "allOf"];

function keywordNotFollowed(schema: Schema, profile: Profile): string | undefined {
  const uses = (keyword: string): boolean =>
    schema.sources.some((source) => source[keyword] !== undefined);
  if (profile === STANDARD) return COMPOSING.find(uses);
  const sources = schema.branches.flatMap((branch) => branch.sources);
  return sources.map((source) => schema.family.unfollowed(source)).find(Boolean);
}
