import { randomUUID } from "node:crypto";
import type { Path } from "../core/json";
import { JsonRecord } from "../json/record";

/** JSON that is written as it is, since parsing it would round a long number. */
export class RawJson {
  constructor(readonly text: string) {}
}

export function stringify(value: unknown): string {
  const token = randomUUID();
  const texts: string[] = [];
  return JSON.stringify(value, (_key, one: unknown) =>
    one instanceof RawJson ? `${token}:${texts.push(one.text) - 1}` : one,
  ).replace(new RegExp(`"${token}:(\\d+)"`, "g"), (_found, at) => texts[at] ?? "null");
}

/** Where the value at `path` is, in a text that parses. */
export function spanOf(text: string, path: Path): [start: number, end: number] {
  const { offset, length } = new JsonRecord(text, undefined, 0).nodeAt(path);
  return [offset, offset + length];
}
