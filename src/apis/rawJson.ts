import { randomUUID } from "node:crypto";
import { isUnsafeNumber, type JsonObject, type Path, parseJson } from "../core/json";
import { spanOf } from "../core/jsonText";

/** JSON that is written as it is, since parsing it would round a long number. */
export class RawJson {
  constructor(readonly text: string) {}
}

/** An object as it was written. Empty for any other value. */
export function textAt(json: string, path: Path): string {
  const text = json.slice(...spanOf(json, path));
  return text.startsWith("{") ? text : "";
}

export function stringify(value: unknown): string {
  const token = randomUUID();
  const texts: string[] = [];
  return JSON.stringify(value, (_key, part: unknown) =>
    part instanceof RawJson ? `${token}:${texts.push(part.text) - 1}` : part,
  ).replace(new RegExp(`"${token}:(\\d+)"`, "g"), (_found, at) => texts[at] ?? "null");
}

/** With each number that parsing would round as `RawJson`. */
export function parseKeepingDigits(text: string): unknown {
  const keepDigits = (value: unknown, path: Path): unknown => {
    if (isUnsafeNumber(value)) return new RawJson(text.slice(...spanOf(text, path)));
    if (typeof value !== "object" || value === null) return value;
    for (const [key, inner] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      const kept = keepDigits(inner, [...path, key]);
      if (kept !== inner) Reflect.set(value, key, kept);
    }
    return value;
  };
  return keepDigits(parseJson(text), []);
}

export function copyKeepingDigits(value: JsonObject): JsonObject {
  return parseKeepingDigits(stringify(value)) as JsonObject;
}
