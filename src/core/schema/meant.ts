import { isObject, type JsonObject, own } from "../json";
import { type Branch, isMember, itemSchema } from "./branch";
import { typeOf } from "./jsonTypes";
import { isDiscriminator } from "./schema";

/** Of a union's branches that have the value's type, those that the model may have had in mind. */
export function mayBeMeant(branches: readonly Branch[], value: unknown): readonly Branch[] {
  if (branches.length < 2) return branches;
  if (Array.isArray(value)) {
    const takesFirst = (branch: Branch): boolean =>
      itemSchema(branch, 0)?.branches.some(({ types }) => types & typeOf(value[0])) ?? true;
    return orAll(branches.filter(takesFirst), branches);
  }
  if (!isObject(value)) return branches;
  const tagged = branches.filter((branch) => !contradicts(value, branch));
  // With a tag that no branch has, the other fields must not choose one for the model.
  if (tagged.length === 0 || tagged.some((branch) => lacksTag(value, branch))) {
    return orAll(tagged, branches);
  }
  const known = tagged.map(({ byName }) =>
    [...byName.keys()].filter((name) => own(value, name) !== undefined),
  );
  const knowsLess = (keys: string[] = []): boolean =>
    known.some((other) => other.length > keys.length && keys.every((key) => other.includes(key)));
  return tagged.filter((_branch, at) => !knowsLess(known[at]));
}

/** The object has another value in a field by which this branch is told from the others. */
export function contradicts(object: JsonObject, { properties }: Branch): boolean {
  return properties.some(({ name, schema }) => {
    const sent = own(object, name);
    return (
      sent !== undefined &&
      isDiscriminator(schema) &&
      !schema.branches.some(({ members = [] }) => isMember(members, sent))
    );
  });
}

function lacksTag(object: JsonObject, { properties }: Branch): boolean {
  return properties.some(
    ({ name, schema, required }) =>
      required && own(object, name) === undefined && isDiscriminator(schema),
  );
}

function orAll(some: readonly Branch[], all: readonly Branch[]): readonly Branch[] {
  return some.length > 0 ? some : all;
}
