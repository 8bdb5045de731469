import { cut, isEmptyObject, isUnsafeNumber, plural } from "../json";
import type { Branch } from "../schema/branch";
import { ANY, ARRAY, BOOLEAN, INTEGER, NULL, NUMBER, OBJECT, STRING } from "../schema/jsonTypes";
import { type Schema, typesOf } from "../schema/schema";

export function describeReceived(value: unknown): string {
  if (value === null || value === undefined) return "null";
  if (typeof value === "string") {
    return value === "" ? 'an empty string ""' : `the string ${quote(value)}`;
  }
  // Its digits may be rounded, and a model would copy them.
  if (isUnsafeNumber(value)) return "a very large number";
  if (typeof value === "number" || typeof value === "boolean") {
    return `the ${typeof value} ${value}`;
  }
  if (Array.isArray(value)) {
    return value.length === 0 ? "an empty array []" : `an array of ${plural(value.length, "item")}`;
  }
  if (typeof value !== "object") return `a ${typeof value}`;
  return isEmptyObject(value) ? "an empty object {}" : "an object";
}

export function quote(text: string): string {
  // Most are plain names, and `JSON.stringify` is slow to start.
  return /^[\w./ -]{0,60}$/.test(text) ? `"${text}"` : JSON.stringify(cut(text, 60));
}

const described = new WeakMap<Schema, string>();

/** `received` matters only where the usual wording would ask for the very value that failed. */
export function describeExpected(schema: Schema, received?: unknown): string {
  const { branches } = schema.full;
  if (
    typeof received === "string" &&
    branches.some((branch) => branch.writtenMembers?.includes(received))
  ) {
    return describeBranches(branches, "members");
  }
  let description = described.get(schema);
  if (description === undefined) {
    description = describeBranches(branches, "writtenMembers");
    described.set(schema, description);
  }
  return description;
}

const TYPE_WORDS = new Map([
  [STRING, { singular: "a string", plural: "strings" }],
  [NUMBER, { singular: "a number", plural: "numbers" }],
  [INTEGER, { singular: "an integer", plural: "integers" }],
  [BOOLEAN, { singular: "a boolean", plural: "booleans" }],
  [NULL, { singular: "null", plural: "nulls" }],
  [OBJECT, { singular: "a JSON object", plural: "objects" }],
  [ARRAY, { singular: "a JSON array", plural: "arrays" }],
]);

export function describeBranches(
  branches: readonly Branch[],
  spelling: "members" | "writtenMembers" = "writtenMembers",
): string {
  if (branches.some((branch) => branch.types === ANY && branch.minItems === 0)) {
    return "any JSON value";
  }
  const members = new Set(
    branches.flatMap((branch) => branch[spelling] ?? []).map((member) => JSON.stringify(member)),
  );
  const oneOf = `one of ${[...members].join(", ")}`;
  const alternatives = branches.flatMap((branch) => {
    if (branch.types === 0) return [];
    if (branch.members) return [oneOf];
    // With no type named, only `minItems` can have failed.
    const types = branch.typeList.length > 0 ? branch.typeList : [ARRAY];
    return types.map((type) =>
      type === ARRAY ? describeArray(branch) : TYPE_WORDS.get(type)?.singular,
    );
  });
  return [...new Set(alternatives)].join(" or ") || "absent, since its schema allows no value";
}

function describeArray({ items, prefixItems, minItems }: Branch): string {
  const type = items && prefixItems.length === 0 ? TYPE_WORDS.get(typesOf(items)) : undefined;
  const of = type ? ` of ${type.plural}` : "";
  return `a JSON array${of}${minItems > 0 ? ` with at least ${plural(minItems, "item")}` : ""}`;
}

/** The fields of a tool's arguments, through `$ref` and unions. */
interface Signature {
  names: ReadonlySet<string>;
  open: boolean;
  /** `path (a string, required); …` */
  text: string;
}

const signatures = new WeakMap<Schema, Signature>();

export function signatureOf(schema: Schema): Signature {
  let signature = signatures.get(schema);
  if (!signature) {
    signature = readSignature(schema.full.branches.filter((branch) => branch.types & OBJECT));
    signatures.set(schema, signature);
  }
  return signature;
}

export function readSignature(branches: readonly Branch[]): Signature {
  const properties = branches.flatMap((branch) => branch.properties);
  const names = new Set(properties.map(({ name }) => name));
  const fields = [...names].map((name) => {
    const declarations = properties.filter((property) => property.name === name);
    const required =
      declarations.filter((property) => property.required).length === branches.length;
    const expected = describeBranches(declarations.flatMap(({ schema }) => schema.branches));
    return `${name} (${expected}, ${required ? "required" : "optional"})`;
  });
  return { names, open: branches.some((branch) => branch.open), text: fields.join("; ") || "none" };
}
