import { isShallow, type JsonObject } from "../json";
import { MAX_DEPTH } from "../limits";
import type { Assertion, Fits } from "./assertions";
import { type Branch, isMember, itemSchema } from "./branch";
import { ARRAY, OBJECT, typeOf } from "./jsonTypes";
import { Memo } from "./memo";
import type { Schema } from "./schema";

/** What validating one call has learnt on its way. */
export interface Walk {
  /** The schema led past the depth limit. */
  tooDeep: boolean;
  /** Some path may hold a Markdown link. Noting it here spares most calls a second walk. */
  mayHoldLink: boolean;
  /** Some key may be undeclared, and so perhaps misnamed. */
  mayHoldOtherKey: boolean;
  unions: Memo<boolean> | undefined;
  subschemas: Memo<boolean> | undefined;
}

export function startWalk(): Walk {
  return {
    tooDeep: false,
    mayHoldLink: false,
    mayHoldOtherKey: false,
    unions: undefined,
    subschemas: undefined,
  };
}

/** `depth` counts the objects and arrays around `value`. */
export function fits(schema: Schema, value: unknown, depth: number, walk: Walk): boolean {
  const { only } = schema.rules();
  return only ? fitsBranch(only, value, depth, walk) : fitsUnion(schema, value, depth, walk);
}

function fitsUnion(schema: Schema, value: unknown, depth: number, walk: Walk): boolean {
  const type = typeOf(value);
  const test = (): boolean =>
    schema.branches.some((branch) => fitsBranch(branch, value, depth, walk));
  if ((type & (ARRAY | OBJECT)) === 0) return test();
  if (schema.branches.filter((branch) => branch.types & type).length < 2) return test();
  // The first branch that fits need not be the one that declares a path, or a key.
  walk.mayHoldLink = true;
  walk.mayHoldOtherKey = true;
  // Only what holds more objects or lists can cost much a second time.
  if (isShallow(value, 1)) return test();
  walk.unions ??= new Memo();
  return walk.unions.recall(schema, value, test);
}

export function fitsBranch(branch: Branch, value: unknown, depth: number, walk: Walk): boolean {
  const type = typeOf(value);
  if ((branch.types & type) === 0) return false;
  if (branch.members !== undefined && !isMember(branch.members, value)) return false;
  if (type === OBJECT && !fitsProperties(branch, value as JsonObject, depth + 1, walk))
    return false;
  if (type === ARRAY && !fitsItems(branch, value as unknown[], depth + 1, walk)) return false;
  return branch.assertions.length === 0 || brokenBy(branch, value, depth, walk).length === 0;
}

/** The assertions of `branch` that the value breaks. */
export function brokenBy(branch: Branch, value: unknown, depth: number, walk: Walk): Assertion[] {
  const type = typeOf(value);
  const fitsSubschema = subschemaTest(value, depth, walk);
  return branch.assertions.filter(
    ({ types, holds }) => types & type && !holds(value as never, fitsSubschema),
  );
}

/** For the assertions on `holder`. Each answer is kept, since such schemas visit a value again and again. */
export function subschemaTest(holder: unknown, depth: number, walk: Walk): Fits {
  return (schema, value) => {
    const inside = value === holder ? depth : depth + 1;
    walk.subschemas ??= new Memo();
    // A schema that leads back to itself on one value says nothing more about it.
    const test = (): boolean => withinDepth(inside, walk) && fits(schema, value, inside, walk);
    return walk.subschemas.recall(schema, value, test, true);
  };
}

/** Whether the value's type and `enum` are right, whatever is inside it. */
export function fitsOutside(branch: Branch, value: unknown): boolean {
  if ((branch.types & typeOf(value)) === 0) return false;
  return branch.members === undefined || isMember(branch.members, value);
}

/** Notes on the walk that `depth` is past the limit, if it is. */
export function withinDepth(depth: number, walk: Walk): boolean {
  if (depth <= MAX_DEPTH) return true;
  walk.tooDeep = true;
  return false;
}

function fitsProperties(branch: Branch, object: JsonObject, depth: number, walk: Walk): boolean {
  if (!withinDepth(depth, walk)) return false;
  const { properties } = branch;
  let required = 0;
  let next = 0;
  // Engines read an object far faster by `for…in` than by name.
  for (const name in object) {
    // Models mostly send fields in the schema's order.
    const property =
      next < properties.length && properties[next]?.name === name
        ? properties[next++]
        : branch.byName.get(name);
    // biome-ignore lint/suspicious/noPrototypeBuiltins: only this spelling costs nothing inside `for…in`
    if (!Object.prototype.hasOwnProperty.call(object, name)) continue;
    const value = object[name];
    if (value === undefined) continue;
    if (property === undefined) {
      walk.mayHoldOtherKey = true;
      if (branch.otherKey && !fits(branch.otherKey(name), value, depth, walk)) return false;
      continue;
    }
    if (property.required) required++;
    if (property.isPath && typeof value === "string" && value.indexOf("]") >= 0) {
      walk.mayHoldLink = true;
    }
    if (property.schema.rules().scalars & typeOf(value)) continue;
    if (!fits(property.schema, value, depth, walk)) return false;
  }
  return required === branch.requiredCount;
}

function fitsItems(branch: Branch, array: unknown[], depth: number, walk: Walk): boolean {
  if (!withinDepth(depth, walk) || array.length < branch.minItems) return false;
  for (let index = 0; index < array.length; index++) {
    const schema = itemSchema(branch, index);
    if (schema === undefined) break;
    const item = array[index];
    if ((schema.rules().scalars & typeOf(item)) === 0 && !fits(schema, item, depth, walk))
      return false;
  }
  return true;
}
