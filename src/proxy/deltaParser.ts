import { randomUUID } from "node:crypto";
import { isObject, parseJson, stringEnd } from "../core/json";

/** Events that are the same text around one string. */
interface Mould {
  /** Up to and with the string's opening quote. */
  before: string;
  /** From its closing quote. */
  after: string;
  cast: Cast;
}

/** Gives the value that has this string in its place. */
type Cast = (text: string) => unknown;

const MARK = randomUUID();
/** A longer event is seldom one of many, and may nest too deep to walk. */
const MAX_LENGTH = 2000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids these in a string
const IS_NOT_LITERAL = /["\\\x00-\x1f]/;

/**
 * Parses the events of one stream, as `parseJson` would. Most differ from the one before only in a
 * few characters of one string, and parsing each whole is the largest cost of a proxy. Such events
 * share the parts that they have in common, so none may be changed.
 */
export class DeltaParser {
  private mould: Mould | undefined;
  private last = "";

  parse(data: string): unknown {
    const cast = this.fromMould(data);
    if (cast !== undefined) return cast;
    if (data.length <= MAX_LENGTH) this.mould = mouldOf(this.last, data) ?? this.mould;
    this.last = data;
    return parseJson(data);
  }

  private fromMould(data: string): unknown {
    if (!this.mould) return undefined;
    const { before, after, cast } = this.mould;
    const end = data.length - after.length;
    // Slices are compared in one step, and `startsWith` goes a character at a time.
    if (end < before.length || data.slice(end) !== after || data.slice(0, before.length) !== before)
      return undefined;
    const written = data.slice(before.length, end);
    const text = IS_NOT_LITERAL.test(written) ? parseJson(`"${written}"`) : written;
    return typeof text === "string" ? cast(text) : undefined;
  }
}

/** The string's place is a guess, which holds if the parser then finds a mark there as a whole value. */
function mouldOf(last: string, data: string): Mould | undefined {
  let same = 0;
  while (same < data.length && data[same] === last[same]) same++;
  let open = same - 1;
  while (open > 0 && (data[open] !== '"' || data[open - 1] === "\\")) open--;
  if (open <= 0) return undefined;
  const [before, after] = [data.slice(0, open + 1), data.slice(stringEnd(data, open))];
  if (!after.startsWith('"') || !last.endsWith(after)) return undefined;
  const cast = castOf(parseJson(before + MARK + after));
  return cast && { before, after, cast };
}

function castOf(value: unknown): Cast | undefined {
  if (value === MARK) return (text) => text;
  if (Array.isArray(value)) {
    for (const [at, item] of value.entries()) {
      const inner = castOf(item);
      if (inner) return (text) => value.with(at, inner(text));
    }
  } else if (isObject(value)) {
    for (const [key, item] of Object.entries(value)) {
      const inner = castOf(item);
      if (!inner) continue;
      return (text) => {
        const copy = { ...value };
        copy[key] = inner(text);
        return copy;
      };
    }
  }
  return undefined;
}
