import { isObject, type JsonObject, listOf, type Path, valueAt } from "../core/json";

export interface Attribute {
  value: unknown;
  /** From the span. */
  at: Path;
  /** It was put together from OTLP's typed values, so its insides have no place in the file. */
  rebuilt: boolean;
}

export type Attributes = ReadonlyMap<string, Attribute>;

/** OTLP lists a span's attributes as typed values. Console exporters write a plain object. */
export function attributesOf({ attributes }: JsonObject): Attributes {
  const found = new Map<string, Attribute>();
  if (isObject(attributes)) {
    for (const [key, value] of Object.entries(attributes))
      found.set(key, { value, at: ["attributes", key], rebuilt: false });
  }
  for (const [index, item] of listOf(attributes).entries()) {
    if (!isObject(item) || typeof item.key !== "string") continue;
    const value = plainValue(item.value, 0);
    const rebuilt = typeof value !== "string";
    const at = ["attributes", index, "value", ...(rebuilt ? [] : ["stringValue"])];
    found.set(item.key, { value, at, rebuilt });
  }
  return found;
}

const MAX_DEPTH = 200;

function plainValue(typed: unknown, depth: number): unknown {
  if (!isObject(typed) || depth > MAX_DEPTH) return null;
  const { stringValue, boolValue, intValue, doubleValue, arrayValue, kvlistValue } = typed;
  const items = listOf(valueAt(arrayValue ?? kvlistValue, ["values"]));
  if (arrayValue) return items.map((item) => plainValue(item, depth + 1));
  if (kvlistValue) {
    const pairs = items.filter(isObject);
    return Object.fromEntries(pairs.map(({ key, value }) => [key, plainValue(value, depth + 1)]));
  }
  // A 64-bit integer is written as a string.
  return intValue === undefined
    ? (stringValue ?? boolValue ?? doubleValue ?? null)
    : Number(intValue);
}
