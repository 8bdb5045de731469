import type { JsonObject } from "../core/json";
import { type Branch, itemSchema } from "../core/schema/branch";
import { ARRAY, BOOLEAN, NULL, NUMBER, OBJECT, STRING } from "../core/schema/jsonTypes";
import type { Schema } from "../core/schema/schema";

/** Required fields and least lengths multiply, so a small schema can ask for an endless value. */
const MAX_VALUES = 1000;
const MAX_LEVELS = 64;

interface SampleWalk {
  /** The schemas of the values around this one. */
  within: Set<Schema>;
  valuesLeft: number;
}

/** A small value that fits `schema`: required fields only, and one item a list. */
export function sampleOf(schema: Schema, name: string): unknown {
  return fitSchema(schema, name, newWalk()) ?? null;
}

/** A required field that no small value fits is left out. */
export function sampleObject(branch: Branch): JsonObject {
  return Object.fromEntries(
    fitFields(branch, newWalk()).filter(([, value]) => value !== undefined),
  );
}

/** Of a nullable union, the branch that is not null. */
export function mainBranch(schema: Schema): Branch | undefined {
  return branchesWithNullLast(schema)[0];
}

function newWalk(): SampleWalk {
  return { within: new Set(), valuesLeft: MAX_VALUES };
}

function branchesWithNullLast({ branches }: Schema): Branch[] {
  const rank = ({ types }: Branch): number => (types === 0 ? 2 : types === NULL ? 1 : 0);
  return branches.toSorted((a, b) => rank(a) - rank(b));
}

/** Undefined where the value would have to hold itself, so that a list or a union can end there. */
function fitSchema(schema: Schema | undefined, name: string, walk: SampleWalk): unknown {
  const { within } = walk;
  if (walk.valuesLeft-- <= 0 || within.size >= MAX_LEVELS) return undefined;
  if (!schema) return "example";
  if (within.has(schema)) return undefined;
  within.add(schema);
  let value: unknown;
  for (const branch of branchesWithNullLast(schema)) {
    if (value === undefined) value = fitBranch(schema, branch, name, walk);
  }
  within.delete(schema);
  return value;
}

function fitBranch(schema: Schema, branch: Branch, name: string, walk: SampleWalk): unknown {
  const { members, typeList, properties, items, prefixItems, minItems } = branch;
  if (members) return members.find((member) => member !== null) ?? null;
  // With no `type`, the other keywords say what is meant.
  const implied = properties.length > 0 ? OBJECT : items || prefixItems.length > 0 ? ARRAY : STRING;
  const types = typeList.length > 0 ? branch.types : implied;
  const orNull = types & NULL ? null : undefined;
  if (types & STRING) return /path|file/i.test(name) ? "docs/notes.md" : "example";
  if (types & NUMBER) {
    return schema.sources.map(({ minimum }) => minimum).find((least) => Number(least) > 1) ?? 1;
  }
  if (types & BOOLEAN) return true;
  if (types & OBJECT) {
    const fields = fitFields(branch, walk);
    return fields.every(([, value]) => value !== undefined) ? Object.fromEntries(fields) : orNull;
  }
  if (!(types & ARRAY)) return orNull;
  const list: unknown[] = [];
  while (list.length < Math.max(1, minItems, prefixItems.length)) {
    const item = fitSchema(itemSchema(branch, list.length), name, walk);
    if (item === undefined) break;
    list.push(item);
  }
  return list.length >= minItems ? list : orNull;
}

function fitFields({ properties }: Branch, walk: SampleWalk): [string, unknown][] {
  return properties
    .filter(({ required }) => required)
    .map(({ name, schema }) => [name, fitSchema(schema, name, walk)]);
}
