import { isBlank, isEmptyObject, isObject, type JsonObject, parseJson, stringEnd } from "../json";
import { MAX_DEPTH } from "../limits";
import { childSchemas, type Schema } from "../schema/schema";
import { splitStrings, type TextRepair, topLevelParts } from "./textRepairs";

// Punctuation that a template's parser has lost, doubled or left in. None of these adds a closer alone.

const TOKEN =
  /<[|｜][^\s<>]{1,40}[|｜]>|<\|tool_call>|<tool_call\|>|<\/(?:\w{1,20}:|[|｜]DSML[|｜])?(?:tool_calls?|function|function_calls|invoke|parameter|arg_value|think|s)>|<tool_call>|\[(?:TOOL_CALLS|ARGS)\]/g;

export const templateToken: TextRepair = {
  kind: "template-token",
  description: "A token of the model's template stood outside the strings. It is removed.",
  example: {
    tool: "run_bash",
    sent: '{"command":"ls"}<|tool_call_end|>',
    runs: '{"command":"ls"}',
  },
  // A space, so that the digits on either side do not become one number.
  apply: (text) =>
    splitStrings(text, (part, isString) => (isString ? part : part.replace(TOKEN, " "))),
};

/** What could be a flag, a value or more of the call. */
const MEANING = /[\w{["'\p{N}]/u;

export const surroundingJunk: TextRepair = {
  kind: "surrounding-junk",
  description: "Stray characters stood before or after a whole object. They are removed.",
  example: { tool: "run_bash", sent: '({"command":"ls"});', runs: '{"command":"ls"}' },
  needsDeclaredKeys: true,
  apply(text) {
    const start = text.indexOf("{");
    const [object = ""] = start < 0 ? [] : topLevelParts(text.slice(start));
    const [before, after] = [text.slice(0, start), text.slice(start + object.length)];
    const junk = before.replace(/^\s*(?:```)?json/i, "") + after;
    // After a comma, more fields were to come.
    if (isBlank(before + after) || junk.length > 200 || MEANING.test(junk) || after.includes(","))
      return text;
    const value = parseJson(object);
    return isObject(value) && !isEmptyObject(value) ? object : text;
  },
};

export const doubledOpening: TextRepair = {
  kind: "doubled-opening",
  description: "The object's opening was written twice. One is removed.",
  example: { tool: "run_bash", sent: '{"{"command":"ls"}', runs: '{"command":"ls"}' },
  needsDeclaredKeys: true,
  apply: (text) => text.replace(/^\s*\{\s{0,16}"?(?=\{\s{0,16}"[\w-])/, ""),
};

export const outerBraces: TextRepair = {
  kind: "outer-braces",
  description:
    "The fields came without the braces around them, or without the first. They are added.",
  example: { tool: "run_bash", sent: '"command":"ls"', runs: '{"command":"ls"}' },
  needsDeclaredKeys: true,
  apply(text) {
    if (!/^\s*"[^"\\]{1,128}"\s*:/.test(text)) return text;
    return parseJson(`{${text}`) === undefined ? `{${text}}` : `{${text}`;
  },
};

const BARE_KEY = /"?([\w$.-]{1,128})"?(?=\s{0,16}:)/y;

export const keyQuote: TextRepair = {
  kind: "key-quote",
  description: "A key lacked one of its quotes, or both. They are added.",
  example: {
    tool: "run_bash",
    sent: '{"command":"ls", timeout_ms":5}',
    runs: '{"command":"ls","timeout_ms":5}',
  },
  needsDeclaredKeys: true,
  apply(text) {
    const open: string[] = [];
    let expectsKey = false;
    let result = "";
    let from = 0;
    for (let at = 0; at < text.length; at++) {
      const character = text.charAt(at);
      if (" \t\r\n".includes(character)) continue;
      BARE_KEY.lastIndex = at;
      const match = expectsKey && !startsKey(text, at) ? BARE_KEY.exec(text) : null;
      if (match) {
        result += `${text.slice(from, at)}"${match[1]}"`;
        from = BARE_KEY.lastIndex;
        at = from - 1;
      } else if (character === '"') {
        at = stringEnd(text, at);
      } else if (character === "{" || character === "[") {
        open.push(character);
      } else if (character === "}" || character === "]") {
        open.pop();
      }
      expectsKey = character === "{" || (character === "," && open.at(-1) === "{");
    }
    return result + text.slice(from);
  },
};

/** A string and a colon. */
function startsKey(text: string, at: number): boolean {
  if (text[at] !== '"') return false;
  const end = stringEnd(text, at) + 1;
  return /^\s*:/.test(text.slice(end, end + 17));
}

/** Below the top level, an object that declares no keys may have any. */
export function hasOnlyDeclaredKeys(schema: Schema, input: JsonObject): boolean {
  const check = (schemas: readonly Schema[], value: unknown, depth: number): boolean => {
    if (typeof value !== "object" || value === null || schemas.length === 0) return true;
    if (depth > MAX_DEPTH) return false;
    if (Array.isArray(value)) {
      return value.every((item, at) => check(childSchemas(schemas, at), item, depth + 1));
    }
    const declaresKeys = schemas.some(({ branches }) =>
      branches.some(({ byName }) => byName.size > 0),
    );
    return Object.entries(value).every(([key, child]) => {
      const declared = childSchemas(schemas, key);
      return declared.length > 0 ? check(declared, child, depth + 1) : depth > 0 && !declaresKeys;
    });
  };
  return check([schema], input, 0);
}
