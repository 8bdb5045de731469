import type { ModelRequest } from "../apis/request";
import { cut, writeJson } from "../core/json";

const MAX_ERROR_LENGTH = 2000;
/** So many words running, found in a message, are a quotation from it. */
const QUOTED_WORDS = 4;
const WORD = /[^\s"'`\\]+/g;

/** A provider's error, without what it repeats of the request's messages. */
export function withoutQuotes(error: string, { system, history }: ModelRequest): string {
  const said = new Set([system]);
  writeJson(history, (_key, value) => {
    if (typeof value === "string") said.add(value);
    return value;
  });
  const wordsOf = (text: string): string[] => text.replace(/\\[nrt]/g, " ").match(WORD) ?? [];
  const messages = Array.from(said, (text) => wordsOf(text).join(" ")).join("\n");

  const text = cut(error, MAX_ERROR_LENGTH).replace(/\\[nrt]/g, " ");
  const words = wordsOf(text);
  const isQuoted = words.map(() => false);
  for (let at = 0; at + QUOTED_WORDS <= words.length; at++) {
    const phrase = words.slice(at, at + QUOTED_WORDS).join(" ");
    if (messages.includes(phrase)) isQuoted.fill(true, at, at + QUOTED_WORDS);
  }
  return text
    .replace(WORD, (word) => (isQuoted.shift() ? "…" : word))
    .replace(/…(?:\s+…)+/g, "…")
    .replace(/(["'`])([^"'`]* [^"'`]*)\1/g, (whole, mark, inside) =>
      said.has(inside) ? `${mark}…${mark}` : whole,
    );
}
