import { type Path, parseJson, stringEnd } from "./json";

// Steps over JSON text without parsing it.

export const QUOTE = 0x22;

/** `[` or `{` */
export function isOpener(code: number): boolean {
  return code === 0x5b || code === 0x7b;
}

/** `]` or `}` */
export function isCloser(code: number): boolean {
  return code === 0x5d || code === 0x7d;
}

/** The end of the value at `start`, in a text that is known to parse. */
export function valueEnd(text: string, start: number): number {
  if (text[start] === '"') return stringEnd(text, start) + 1;
  let at = start;
  if (text[start] !== "{" && text[start] !== "[") {
    while (at < text.length && !",]} \t\r\n".includes(text.charAt(at))) at++;
    return at;
  }
  for (let depth = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      at = stringEnd(text, at);
    } else if (isOpener(code)) {
      depth++;
    } else if (isCloser(code) && --depth === 0) {
      return at + 1;
    }
  }
  return text.length;
}

/** Where each item of the list at `open` is or, of an object, each key and each value by turns. */
export function* spansInside(text: string, open: number): Generator<[start: number, end: number]> {
  let start = skipSpace(text, open + 1);
  while (start < text.length && !isCloser(text.charCodeAt(start))) {
    const end = valueEnd(text, start);
    yield [start, end];
    const separator = skipSpace(text, end);
    if (isCloser(text.charCodeAt(separator))) return;
    start = skipSpace(text, separator + 1);
  }
}

export function skipSpace(text: string, from: number): number {
  let at = from;
  while (text.charCodeAt(at) <= 0x20) at++;
  return at;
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
