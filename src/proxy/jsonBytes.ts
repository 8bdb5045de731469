// Steps over JSON without decoding it. Its punctuation is ASCII, so bytes can be read as they are.
import { isCloser, isOpener, QUOTE } from "../core/jsonText";

export type Span = [start: number, end: number];

export const OPENING_BRACE = 0x7b;
export const OPENING_BRACKET = 0x5b;
export const CLOSING_BRACKET = 0x5d;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const COLON = 0x3a;

/** The items of the list that opens at `open`. */
export function* itemsAfter(bytes: Buffer, open: number): Generator<Span> {
  for (let at = open; at < bytes.length && !isCloser(bytes[at] as number); ) {
    const start = at + 1;
    at = markAfter(bytes, at);
    const span = trimmed(bytes, start, at);
    if (span[0] < span[1]) yield span;
  }
}

/** The items of the list that closes at `close`, from its last. */
export function* itemsBefore(bytes: Buffer, close: number): Generator<Span> {
  for (let at = close; at > 0 && !isOpener(bytes[at] as number); ) {
    const end = at;
    at = markBefore(bytes, at);
    const span = trimmed(bytes, at + 1, end);
    if (span[0] < span[1]) yield span;
  }
}

/** The comma, colon or bracket that ends the key or value after `mark`. */
export function markAfter(bytes: Buffer, mark: number): number {
  const { length } = bytes;
  for (let at = mark + 1, depth = 0; at < length; at++) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) {
      for (at++; at < length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
    } else if (isOpener(byte)) {
      depth++;
    } else if (isCloser(byte) ? depth-- === 0 : depth === 0 && (byte === COMMA || byte === COLON)) {
      return at;
    }
  }
  return length;
}

/** The comma, colon or bracket that the key or value before `mark` comes after. */
export function markBefore(bytes: Buffer, mark: number): number {
  for (let at = mark - 1, depth = 0; at > 0; at--) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) {
      // Every quote inside a string follows a backslash, and the one that opens it never does.
      for (at--; at > 0 && (bytes[at] !== QUOTE || bytes[at - 1] === BACKSLASH); ) at--;
    } else if (isCloser(byte)) {
      depth++;
    } else if (isOpener(byte) ? depth-- === 0 : depth === 0 && (byte === COMMA || byte === COLON)) {
      return at;
    }
  }
  return 0;
}

export function trimmed(bytes: Buffer, from: number, to: number): Span {
  let [start, end] = [from, to];
  while (start < end && (bytes[start] as number) <= 0x20) start++;
  while (start < end && (bytes[end - 1] as number) <= 0x20) end--;
  return [start, end];
}
