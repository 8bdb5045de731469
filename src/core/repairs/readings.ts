import { isObject, type Key, own, valueAt } from "../json";
import { type Branch, declaredAt } from "../schema/branch";
import { ARRAY, BOOLEAN, NULL, NUMBER, OBJECT, STRING, typeOf } from "../schema/jsonTypes";
import { isDiscriminator, membersLike, type Schema, typesOf } from "../schema/schema";
import { fits, fitsOutside, type Walk, withinDepth } from "../schema/validate";
import type { Repaired } from "./repaired";
import { isNullWord } from "./scalarRepairs";

/** A value as one branch of a union reads it, with whatever repairs apply there. */
export interface Candidate {
  branch: Branch;
  repaired: Repaired;
}

/**
 * Whether the model may have meant `sent` otherwise than `chosen` reads it. A reading counts even
 * where no repair completes it: `rivals` are the candidates that still fail.
 */
export function hasOtherReading(
  schema: Schema,
  sent: unknown,
  chosen: Candidate,
  rivals: readonly Candidate[],
  depth: number,
  walk: Walk,
): boolean {
  const { value } = chosen.repaired;
  const type = typeOf(value) & NUMBER ? NUMBER : typeOf(value);
  if (typeof sent === "string" && typesWritten(sent, schema) & typesOf(schema) & ~type) return true;
  return rivals.some(({ branch, repaired: { value: theirs } }) => {
    if (isRuledOut(branch, theirs, chosen, depth, walk)) return false;
    return typeOf(theirs) !== typeOf(value) || keepsOtherValue(branch, theirs, value, depth, walk);
  });
}

/** The types that a string looks like, far more loosely than any repair would take it. */
function typesWritten(sent: string, schema: Schema): number {
  const text = sent.trim();
  const folded = text.toLowerCase();
  let types = membersLike(schema, text).length > 0 ? STRING : 0;
  if (text !== "" && !Number.isNaN(Number(text))) types |= NUMBER;
  if (folded === "true" || folded === "false") types |= BOOLEAN;
  if (isNullWord(text)) types |= NULL;
  if (text.startsWith("{")) types |= OBJECT;
  if (text.startsWith("[")) types |= ARRAY;
  return types;
}

/** By its discriminator, or because the chosen branch knows more of the fields that were sent. */
function isRuledOut(
  rival: Branch,
  theirs: unknown,
  chosen: Candidate,
  depth: number,
  walk: Walk,
): boolean {
  if (!isObject(theirs)) return false;
  const contradicted = rival.properties.some(({ name, schema }) => {
    const child = own(theirs, name);
    return child !== undefined && isDiscriminator(schema) && !fits(schema, child, depth + 1, walk);
  });
  const { value } = chosen.repaired;
  if (contradicted || !isObject(value)) return contradicted;
  const keys = Object.keys(theirs);
  const knowsMore = (branch: Branch, other: Branch): boolean =>
    keys.some((key) => branch.byName.has(key) && !other.byName.has(key));
  return knowsMore(chosen.branch, rival) && !knowsMore(rival, chosen.branch);
}

/** Whether the rival takes, as valid, some value inside that the chosen reading has otherwise. */
function keepsOtherValue(
  rival: Branch,
  theirs: unknown,
  ours: unknown,
  depth: number,
  walk: Walk,
): boolean {
  if (typeof theirs !== "object" || theirs === null || !withinDepth(depth + 1, walk)) return false;
  const keys: Iterable<Key> = Array.isArray(theirs) ? theirs.keys() : Object.keys(theirs);
  for (const key of keys) {
    const schema = declaredAt(rival, key);
    const [their, our] = [valueAt(theirs, [key]), valueAt(ours, [key])];
    if (!schema || their === our) continue;
    const inner = schema.branches.find((branch) => fitsOutside(branch, their));
    if (!inner) continue;
    const sameKind = typeof their === "object" && typeOf(their) === typeOf(our);
    if (!sameKind || keepsOtherValue(inner, their, our, depth + 1, walk)) return true;
  }
  return false;
}
