import { writeJson } from "../../core/json";
import { MASK } from "../eventFormat";
import { findSecrets, type SecretSpan } from "./findSecrets";

/** What may give a text its structure, as JSON or in a template. */
const STRUCTURE_CHARACTER = /[\s\\'`<>{}[\],]/;

/** A stretch of a secret this long is masked wherever else the text has it. */
const ECHO = 12;

/**
 * `text` with an `x` for each character of each secret. It may be JSON, JSON in a string of JSON, or
 * broken. Its length and its syntax stay, and so does what a retry message says of a position.
 */
export function maskSecrets(text: string): string {
  const { plain, escapes } = unescaped(text);
  const secrets = findSecrets(plain);
  if (secrets.length === 0) return text;
  const hidden = new Uint8Array(plain.length);
  for (const [start, end] of secrets) hidden.fill(1, start, end);
  hideEchoes(plain, secrets, hidden);

  const pieces: string[] = [];
  let copied = 0;
  let passed = 0;
  let shift = 0;
  for (let at = 0; at < plain.length; at++) {
    const written = escapes[passed]?.at === at ? escapes[passed++]?.written : undefined;
    const from = at + shift;
    shift += (written?.length ?? 1) - 1;
    if (!hidden[at] || STRUCTURE_CHARACTER.test(plain.charAt(at))) continue;
    pieces.push(text.slice(copied, from), written?.replace(/u.{4}$/, "u0078") ?? MASK);
    copied = at + shift + 1;
  }
  return pieces.join("") + text.slice(copied);
}

/** The very same value if it holds no secret, or if JSON cannot hold it. */
export function withSecretsMasked<Value>(value: Value): Value {
  const text = writeJson(value);
  const masked = text && maskSecrets(text);
  return masked && masked !== text ? JSON.parse(masked) : value;
}

const ESCAPE = /\\+(?:u[\da-fA-F]{4}|["/bfnrt])?|"/g;

/**
 * The text as the rules must see it, however many times it was escaped. A quote becomes a line's
 * end, so that no match runs from one string into the next.
 */
function unescaped(text: string): { plain: string; escapes: { at: number; written: string }[] } {
  const escapes: { at: number; written: string }[] = [];
  let shift = 0;
  const plain = text.replace(ESCAPE, (written, offset: number) => {
    if (written.length > 1) escapes.push({ at: offset - shift, written });
    shift += written.length - 1;
    const code = written.slice(written.lastIndexOf("\\") + 1);
    if (code === "" || code === "/") return code || "\\";
    const character = code.length > 1 && String.fromCharCode(Number.parseInt(code.slice(1), 16));
    return character && character !== '"' ? character : "\n";
  });
  return { plain, escapes };
}

/** A message quotes a secret cut short, or without the name by which a rule knows it. */
function hideEchoes(plain: string, secrets: readonly SecretSpan[], hidden: Uint8Array): void {
  /** Each stretch that ends in a secret, and how much of it is only what stood before that. */
  const stretches = new Map<string, { before: number; isLast: boolean }>();
  for (const [start, end] of secrets) {
    for (let to = Math.max(ECHO, start + 1); to <= end; to++) {
      const before = Math.max(0, start - (to - ECHO));
      stretches.set(plain.slice(to - ECHO, to), { before, isLast: to === end });
    }
  }
  for (let to = ECHO; to <= plain.length; to++) {
    const stretch = stretches.get(plain.slice(to - ECHO, to));
    if (!stretch) continue;
    // A secret's first few characters prove nothing, unless a quotation breaks off there.
    if (stretch.before === 0 || stretch.isLast || /^\\?…/.test(plain.slice(to, to + 2))) {
      hidden.fill(1, to - ECHO + stretch.before, to);
    }
  }
}
