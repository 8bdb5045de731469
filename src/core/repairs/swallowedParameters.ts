import { isObject, own } from "../json";
import type { WholeRepair } from "./wholeRepairs";

export const swallowedParameters: WholeRepair = {
  kind: "swallowed-parameters",
  description: "A string ran on into the XML of the parameters after it. They become fields.",
  example: {
    tool: "write_file",
    sent: '{"path":"a.txt</path>\\n<parameter name=\\"content\\">hi"}',
    runs: '{"path":"a.txt","content":"hi"}',
  },
  apply(value, schema) {
    const { only } = schema.rules();
    if (!only || !isObject(value)) return undefined;
    const holders = Object.keys(value).filter(
      (key) => typeof value[key] === "string" && OPENER.test(value[key]),
    );
    const [key] = holders;
    const fields =
      key !== undefined && holders.length === 1 ? splitFields(key, String(value[key])) : undefined;
    const added = fields?.slice(1).map(([name]) => name) ?? [];
    const fits =
      new Set(added).size === added.length &&
      added.every((name) => only.byName.has(name) && own(value, name) === undefined);
    return fields && fits ? { ...value, ...Object.fromEntries(fields) } : undefined;
  },
};

const OPENER = /<parameter(?: name="([^"<>]+)"|=([^\s<>]+))>/;
const CALL_CLOSERS = ["</function_calls>", "</tool_call>", "</invoke>", "</function>"];

/** The string's own field, and then those in its tail. Undefined unless the tail is nothing else. */
function splitFields(key: string, text: string): [string, string][] | undefined {
  // The text before the first tag, and then each tag's two possible names and the text after it.
  const parts = [key, undefined, ...text.split(OPENER)];
  // A tag that the string has opened itself is no template's.
  if (parts[2]?.includes(`<${key}`)) return undefined;
  const fields: [string, string][] = [];
  for (let at = 0; at < parts.length; at += 3) {
    const name = parts[at] ?? parts[at + 1] ?? "";
    const value = closedValue(name, parts[at + 2] ?? "", at + 3 === parts.length);
    if (value === undefined) return undefined;
    // Qwen's template puts a value on lines of its own.
    const onOwnLines = parts[at === 0 ? 4 : at + 1] !== undefined;
    fields.push([name, onOwnLines ? value.replace(at === 0 ? /\n$/ : /^\n|\n$/g, "") : value]);
  }
  return fields;
}

/** With no closer, a blank value may never have been written, and a last tag may be a mangled closer. */
function isInDoubt(written: string): boolean {
  const text = written.trimEnd();
  const tag = /<(?:\/([^\s<>]{0,128})(>?)|parameter[^<>]{0,128})$/.exec(text.slice(-160));
  return text === "" || (tag !== null && !(tag[2] && text.includes(`<${tag[1]}`)));
}

/** The server's parser took the last value's closer for the string's, so that one may lack it. */
function closedValue(name: string, written: string, isLast: boolean): string | undefined {
  const closers = ["</parameter>", `</${name}>`];
  let rest = written.trimEnd();
  for (const closer of isLast ? CALL_CLOSERS : []) {
    if (rest.endsWith(closer)) rest = rest.slice(0, -closer.length).trimEnd();
  }
  const closer = closers.find((tag) => rest.endsWith(tag));
  const value = closer ? rest.slice(0, -closer.length) : isLast ? written : undefined;
  if (!closer && isLast && isInDoubt(written)) return undefined;
  return value === undefined || [...closers, ...CALL_CLOSERS].some((tag) => value.includes(tag))
    ? undefined
    : value;
}
