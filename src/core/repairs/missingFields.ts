import { isBlank, isWritable, type JsonObject } from "../json";
import type { Branch, Property } from "../schema/branch";
import { ANY, OBJECT } from "../schema/jsonTypes";
import { isDiscriminator, type Schema, typesOf } from "../schema/schema";
import { fits, startWalk } from "../schema/validate";
import type { RepairKind } from "../types";
import type { RepairEntry } from "./entry";
import { replacesState, type Scope } from "./stateReplacing";

export const missingDefault: RepairEntry = {
  kind: "missing-default",
  description: "A required field that has a default was left out. It gets that default.",
  example: {
    tool: "create_ticket",
    sent: '{"title":"Bug","due":null}',
    runs: '{"title":"Bug","due":null,"priority":3}',
  },
};

export const missingNullable: RepairEntry = {
  kind: "missing-nullable",
  description:
    "A field that a strict definition makes optional by null was left out. It gets null.",
  example: {
    tool: "create_ticket",
    sent: '{"title":"Bug","priority":1}',
    runs: '{"title":"Bug","priority":1,"due":null}',
  },
};

/** What the tool itself says that a required field of `parent` is when it is left out. */
export function fallbackFor(
  { name, schema }: Property,
  parent: Schema,
  scope: Scope,
): { kind: RepairKind; value: unknown } | undefined {
  const forms = parent.branches.filter(({ types }) => types & OBJECT).length;
  // A default would choose the operation, or wipe the list.
  if ((forms > 1 && isDiscriminator(schema)) || replacesState(scope, name, schema))
    return undefined;
  const value = defaultOf(schema);
  if (value !== undefined && isWritable(value) && fits(schema, value, 0, startWalk())) {
    return { kind: missingDefault.kind, value: JSON.parse(JSON.stringify(value)) };
  }
  const isNullable = typesOf(schema) !== ANY && fits(schema, null, 0, startWalk());
  return scope.strict && isNullable ? { kind: missingNullable.kind, value: null } : undefined;
}

/** One that holds for every branch, whether it stands beside a `$ref` or behind it. */
function defaultOf({ branches }: Schema): unknown {
  return branches[0]?.sources.find(
    (source) => "default" in source && branches.every(({ sources }) => sources.includes(source)),
  )?.default;
}

/** It may be the missing field under a name of the model's own, which a default must not overrule. */
export function holdsUnknownValue(object: JsonObject, { byName }: Branch): boolean {
  return Object.entries(object).some(
    ([key, value]) => !byName.has(key) && value !== null && !isBlank(value),
  );
}
