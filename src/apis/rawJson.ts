import { randomUUID } from "node:crypto";
import { type Path, parseJson } from "../core/json";
import { skipSpace, spansInside } from "../core/jsonText";

/** JSON that is written as it is, since parsing it would round a long number. */
export class RawJson {
  constructor(readonly text: string) {}
}

export function stringify(value: unknown): string {
  const token = randomUUID();
  const texts: string[] = [];
  return JSON.stringify(value, (_key, part: unknown) =>
    part instanceof RawJson ? `${token}:${texts.push(part.text) - 1}` : part,
  ).replace(new RegExp(`"${token}:(\\d+)"`, "g"), (_found, at) => texts[at] ?? "null");
}

/** Where the value at `path` is, in a text that parses. */
export function spanOf(text: string, path: Path): [start: number, end: number] {
  let span: [number, number] | undefined = [skipSpace(text, 0), text.length];
  for (const key of path) {
    const inside: [number, number][] = span ? [...spansInside(text, span[0])] : [];
    const isValueOfKey = (_span: unknown, at: number): boolean =>
      at % 2 === 1 && parseJson(text.slice(...(inside[at - 1] ?? []))) === key;
    span = typeof key === "number" ? inside[key] : inside.findLast(isValueOfKey);
  }
  return span ?? [0, 0];
}
