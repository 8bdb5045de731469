import { isObject, type JsonObject, listOf } from "../json";
import { MAX_DEPTH } from "../limits";
import type { Resolve } from "./references";

/** A value must satisfy every schema of one inner list, each read without `$ref` and unions. */
type Alternatives = readonly (readonly JsonObject[])[];

/** Multiplies `$ref`, `allOf`, `anyOf` and `oneOf` out of schemas that all apply to one value. */
export type Expand = (sources: readonly JsonObject[]) => Alternatives;

/** What the schema `false` says. */
export const NOTHING_FITS: JsonObject = { enum: [] };

const ANYTHING: Alternatives = [[]];
const ONLY_NULL: readonly JsonObject[] = [{ type: "null" }];

/** Past this many alternatives a union is left unchecked, which never refuses a valid value. */
const MAX_ALTERNATIVES = 4096;

export function expanderFor(resolve: Resolve): Expand {
  const expanded = new Map<object, Alternatives>();

  function expand(source: unknown, depth: number): Alternatives {
    if (source === false) return [[NOTHING_FITS]];
    if (!isObject(source) || depth > MAX_DEPTH) return ANYTHING;
    const known = expanded.get(source);
    if (known) return known;
    // A `$ref` loop that comes back here without entering a value says nothing about that value.
    expanded.set(source, ANYTHING);

    const parts = [resolve(source), ...listOf(source.allOf)].map((part) => expand(part, depth + 1));
    for (const union of [source.anyOf, source.oneOf]) {
      const options = listOf(union);
      if (options.length > 0)
        parts.push(either(options.map((option) => expand(option, depth + 1))));
    }
    let alternatives = parts.reduce(both, [[source]]);
    if (source.nullable === true && parts.some((part) => part !== ANYTHING)) {
      alternatives = either([alternatives, [ONLY_NULL]]);
    }
    expanded.set(source, alternatives);
    return alternatives;
  }

  return (sources) => sources.map((source) => expand(source, 0)).reduce(both, ANYTHING);
}

function either(options: Alternatives[]): Alternatives {
  const count = options.reduce((sum, option) => sum + option.length, 0);
  return count > MAX_ALTERNATIVES ? ANYTHING : [...new Set(options.flat())];
}

function both(left: Alternatives, right: Alternatives): Alternatives {
  if (left === ANYTHING) return right;
  if (right === ANYTHING || left.length * right.length > MAX_ALTERNATIVES) return left;
  return left.flatMap((first) => right.map((second) => [...new Set([...first, ...second])]));
}
