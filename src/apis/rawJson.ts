import { randomUUID } from "node:crypto";
import { isUnsafeNumber, type JsonObject, type Path, parseJson, stringEnd } from "../core/json";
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

/** In a text that parses, turns each number that parsing would change into a string that begins with `mark`. */
export function withNumbersMarked(text: string, mark: string): string {
  const pieces: string[] = [];
  const token = /"|-?\d[\d.eE+-]*/g;
  let copied = 0;
  for (let found = token.exec(text); found; found = token.exec(text)) {
    const [written] = found;
    const isLong = written.length > 15 && String(Number(written)) !== written;
    if (written === '"') {
      token.lastIndex = stringEnd(text, found.index) + 1;
    } else if (isLong || isUnsafeNumber(Number(written))) {
      pieces.push(text.slice(copied, found.index), `"${mark}${written}"`);
      copied = token.lastIndex;
    }
  }
  return pieces.join("") + text.slice(copied);
}

/** With each number that parsing would round as `RawJson`. */
export function parseKeepingDigits(text: string): unknown {
  const [value, mark] = [parseJson(text), randomUUID()];
  const marked = value === undefined ? text : withNumbersMarked(text, mark);
  if (marked === text) return value;
  return JSON.parse(marked, (_key, part: unknown) =>
    typeof part === "string" && part.startsWith(mark) ? new RawJson(part.slice(mark.length)) : part,
  );
}

export function copyKeepingDigits(value: JsonObject): JsonObject {
  return parseKeepingDigits(stringify(value)) as JsonObject;
}
