import type { RepairEntry } from "./entry";

// A server's parser that misses the end of a value leaves the model's template inside a string.

export const closingTag: RepairEntry = {
  kind: "closing-tag",
  description: "A one-line value ended in a closing tag of the model's template. It is removed.",
  example: {
    tool: "write_file",
    sent: '{"path":"a.txt</parameter>","content":""}',
    runs: '{"path":"a.txt","content":""}',
  },
};

const PREFIX = String.raw`(?:\w{1,20}:|[|｜]{1,2}DSML[|｜]{1,2})?`;
const TEMPLATE_TAG = new RegExp(
  `^${PREFIX}(?:parameter|arg_value|arg_key|invoke|function|function_calls|tool_calls?)$`,
);
const CLOSER =
  /<\/([^\s<>]{1,128}(?=>)|parameter$)>?$|<[|｜][^\s<>]{0,40}(?:end|call|eo[tm]_id)[^\s<>]{0,40}[|｜]>$/;
const OPENER = new RegExp(
  `<${PREFIX}parameter(?: name="([^"<>]{1,128})"[^<>]{0,40}|=([^\\s<>]{1,128}))>|<arg_key>([^<>]{1,128})</arg_key>`,
  "g",
);
const CLOSER_BEFORE_TAG = /<\/[^\s<>]{1,128}>(?=\s{0,16}<([^\s<>/=]{1,128})[^<>]{0,200}>)/;
const CALL_OPENER = new RegExp(`<${PREFIX}(?:invoke|function|tool_call)`);
const VALUE_CLOSER = new RegExp(`</${PREFIX}(?:parameter|arg_value)>`, "g");
const ONLY_CLOSERS = new RegExp(
  String.raw`^\s*(?:</${PREFIX}(?:invoke|function|function_calls|tool_calls?)>\s*){0,4}$`,
);

/** A field that holds a piece of a file, in which any tag may be meant. */
export const FILE_FIELD =
  /^(?:(?:file|new|old)_?)?(?:contents?|text|str(?:ing)?|code|source|body)$/i;

const MARKUP_FIELD = /^(?:pattern|regexp?|search|find|replace(?:ment)?|html|xml|svg|template)$/i;

function mayMeanTags(field: string): boolean {
  return FILE_FIELD.test(field) || MARKUP_FIELD.test(field);
}

/** A quick test, which most strings fail. */
export function mayHoldMarkup(text: string): boolean {
  return (
    text.includes("<") && (text.trimEnd().endsWith(">") || /<\/|parameter|<arg_key>/.test(text))
  );
}

/** The tags that end `text` and close nothing in it, and what stands before them. */
export function strayClosers(
  text: string,
  field: string,
): { value: string; tag: string } | undefined {
  let found: { value: string; tag: string } | undefined;
  for (let count = 0, rest = text.trimEnd(); count < 8; count++) {
    const [tag, name] = CLOSER.exec(rest.slice(-140)) ?? [];
    if (tag === undefined) break;
    const value = rest.slice(0, -tag.length);
    const isStray =
      name === undefined
        ? value.trim() !== "" && !/<[|｜]/.test(value)
        : TEMPLATE_TAG.test(name)
          ? !value.includes(`<${name}`)
          : name === field && !/<[^<>]*>/.test(value);
    if (!isStray) break;
    found = { value, tag };
    rest = value.trimEnd();
  }
  return found;
}

/** The value before stray closers, where it cannot be a piece of XML or a sentence about the tag. */
export function valueBefore(closers: { value: string }, field: string): string | undefined {
  // Qwen's template puts a closer on a line of its own.
  const value = closers.value.replace(/\n$/, "");
  const isPlain = value !== "" && value === value.trim() && !/[<>\n]/.test(value);
  return isPlain && !mayMeanTags(field) ? value : undefined;
}

interface Siblings {
  /** In any spelling. */
  isDeclared(name: string): boolean;
  isSent(name: string): boolean;
}

/** In words, what `text` runs on into. Undefined too where it only shows or mentions such a tag. */
export function swallowed(text: string, field: string, siblings: Siblings): string | undefined {
  const name = swallowedField(text, field, siblings);
  if (name !== undefined) return JSON.stringify(name);
  const match = CLOSER_BEFORE_TAG.exec(text);
  if (!match || !strayClosers(text.slice(0, match.index + match[0].length), field))
    return undefined;
  const [, next = ""] = match;
  if (next !== field && siblings.isDeclared(next)) return JSON.stringify(next);
  return TEMPLATE_TAG.test(next) && !mayMeanTags(field) ? "another field or call" : undefined;
}

function swallowedField(text: string, field: string, siblings: Siblings): string | undefined {
  for (const match of text.matchAll(OPENER)) {
    const name = match[1] ?? match[2] ?? match[3] ?? "";
    if (name === field || !siblings.isDeclared(name)) continue;
    const [before, after] = [text.slice(0, match.index), text.slice(match.index + match[0].length)];
    if (strayClosers(before, field)) return name;
    const lastCloser = [...after.matchAll(VALUE_CLOSER)].at(-1);
    const goesOn =
      lastCloser && !ONLY_CLOSERS.test(after.slice(lastCloser.index + lastCloser[0].length));
    const isInSentence =
      /\S $/.test(before.slice(-2)) &&
      ((lastCloser && mayMeanTags(field)) || /^(?:[ .,]|$)/.test(after));
    const quote = before.slice(-1);
    const isShown = (/[`"']/.test(quote) && after.includes(quote)) || CALL_OPENER.test(before);
    return siblings.isSent(name) || goesOn || isInSentence || isShown ? undefined : name;
  }
  return undefined;
}
