import type { ModelRequest } from "../apis/request";
import { cut, writeJson } from "../core/json";
import type { Connection } from "./transport";

const MAX_ERROR_LENGTH = 2000;
/** So many words running, found in a message, are a quotation from it. */
const QUOTED_WORDS = 4;
/** So is one word that shares so many characters with it, as in a language that has no spaces. */
const QUOTED_LENGTH = 12;
/** Errors name calls and roles, which are no one's words. */
const NAMING_KEY = /^(role|type|name|(\w+_)?id)$/;
const WORD = /[^\s"'`\\]+/g;

const KEY_HEADERS = ["authorization", "api-key", "x-api-key", "x-goog-api-key"];
/** A shorter one is a placeholder, such as `ollama`, and may be a word of the error. */
const MIN_KEY_LENGTH = 7;

/** A provider's error, without the key that the request was sent with. */
export function withoutKey(error: string, { header }: Connection): string {
  return KEY_HEADERS.map((name) => header(name)?.split(" ").at(-1) ?? "")
    .filter((key) => key.length >= MIN_KEY_LENGTH)
    .reduce((rest, key) => rest.replaceAll(key, "…"), error);
}

/** A provider's error, without what it repeats of the request's messages. */
export function withoutQuotes(error: string, { system, history }: ModelRequest): string {
  const said = new Set([system]);
  writeJson(history, (key, value) => {
    if (typeof value === "string" && !NAMING_KEY.test(key)) said.add(value);
    return value;
  });
  const wordsOf = (text: string): string[] => text.replace(/\\[nrt]/g, " ").match(WORD) ?? [];
  const messages = Array.from(said, (text) => wordsOf(text).join(" ")).join("\n");

  const text = cut(error, MAX_ERROR_LENGTH).replace(/\\[nrt]/g, " ");
  const words = wordsOf(text);
  const isQuoted = words.map((word) => piecesOf(word).some((piece) => messages.includes(piece)));
  for (let at = 0; at + QUOTED_WORDS <= words.length; at++) {
    const phrase = words.slice(at, at + QUOTED_WORDS).join(" ");
    if (messages.includes(phrase)) isQuoted.fill(true, at, at + QUOTED_WORDS);
  }
  return text
    .replace(WORD, (word) => (isQuoted.shift() ? "…" : word))
    .replace(/…(?:\s+…)+/g, "…")
    .replace(/(["'`])([^"'`]+)\1/g, (whole, mark, inside) =>
      // Pydantic leaves out the middle of a long value.
      said.has(inside) || /…|\.\.\./.test(inside) ? `${mark}…${mark}` : whole,
    );
}

/** Each half overlaps the next, so that a quotation of one and a half times their length holds one whole. */
function piecesOf(word: string): string[] {
  const length = /\P{ASCII}/u.test(word) ? QUOTED_LENGTH / 2 : QUOTED_LENGTH;
  const count = Math.floor((word.length - length) / (length / 2)) + 1;
  return Array.from({ length: Math.max(0, count) }, (_none, at) =>
    word.slice((at * length) / 2, (at * length) / 2 + length),
  );
}
