interface JsonError {
  /** The first UTF-16 offset at which the text can no longer be the start of JSON. */
  position: number;
  description: string;
  /** It comes after a backslash in a string. */
  inEscape: boolean;
}

/**
 * Says why `text` is not JSON. `JSON.parse` words its errors differently from one Node version to
 * the next, so a message pinned in the editor would drift in CI.
 */
export function jsonError(text: string): JsonError {
  const cursor: Cursor = { text, at: 0, inEscape: false };
  scanDocument(cursor);
  const position = cursor.at;
  const character = text.codePointAt(position);
  const found =
    character === undefined ? "end of input" : JSON.stringify(String.fromCodePoint(character));
  return {
    position,
    description: `unexpected ${found} at position ${position}`,
    inEscape: cursor.inEscape,
  };
}

/** Each scanner stops at the first character that cannot belong, and says whether it finished. */
interface Cursor {
  readonly text: string;
  at: number;
  inEscape: boolean;
}

const SPACE = /[ \t\r\n]+/y;
const DIGITS = /\d+/y;
const EXPONENT = /[eE][+-]?/y;
const HEX_DIGIT = /[\da-fA-F]/y;
const SHORT_ESCAPE = /["\\/bfnrt]/y;
// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids exactly these in a string
const PLAIN_TEXT = /[^"\\\x00-\x1f]+/y;

function scanDocument(cursor: Cursor): void {
  const closers: string[] = [];
  for (;;) {
    if (closers.at(-1) === "}" && !scanKey(cursor)) return;
    skip(cursor, SPACE);
    const closer = take(cursor, "{") ? "}" : take(cursor, "[") ? "]" : undefined;
    if (closer !== undefined) {
      skip(cursor, SPACE);
      if (!take(cursor, closer)) {
        closers.push(closer);
        continue;
      }
    } else if (!scanScalar(cursor)) {
      return;
    }

    for (;;) {
      skip(cursor, SPACE);
      const open = closers.at(-1);
      if (open === undefined) return;
      if (take(cursor, ",")) break;
      if (!take(cursor, open)) return;
      closers.pop();
    }
  }
}

function scanKey(cursor: Cursor): boolean {
  skip(cursor, SPACE);
  if (!scanString(cursor)) return false;
  skip(cursor, SPACE);
  return take(cursor, ":");
}

function scanScalar(cursor: Cursor): boolean {
  const first = cursor.text[cursor.at];
  if (first === '"') return scanString(cursor);
  const word = first === "t" ? "true" : first === "f" ? "false" : first === "n" ? "null" : "";
  return word ? [...word].every((letter) => take(cursor, letter)) : scanNumber(cursor);
}

function scanString(cursor: Cursor): boolean {
  if (!take(cursor, '"')) return false;
  for (;;) {
    skip(cursor, PLAIN_TEXT);
    if (!take(cursor, "\\")) return take(cursor, '"');
    cursor.inEscape = true;
    if (take(cursor, "u")) {
      for (let digit = 0; digit < 4; digit++) if (!skip(cursor, HEX_DIGIT)) return false;
    } else if (!skip(cursor, SHORT_ESCAPE)) {
      return false;
    }
    cursor.inEscape = false;
  }
}

function scanNumber(cursor: Cursor): boolean {
  take(cursor, "-");
  if (!take(cursor, "0") && !skip(cursor, DIGITS)) return false;
  if (take(cursor, ".") && !skip(cursor, DIGITS)) return false;
  return !skip(cursor, EXPONENT) || skip(cursor, DIGITS);
}

function take(cursor: Cursor, character: string): boolean {
  if (cursor.text[cursor.at] !== character) return false;
  cursor.at++;
  return true;
}

function skip(cursor: Cursor, pattern: RegExp): boolean {
  pattern.lastIndex = cursor.at;
  if (!pattern.test(cursor.text)) return false;
  cursor.at = pattern.lastIndex;
  return true;
}
