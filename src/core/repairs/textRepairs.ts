import { equalJson, isBlank, isEmptyObject, isObject, parseJson, stringEnd } from "../json";
import type { Schema } from "../schema/schema";
import type { RepairEntry } from "./entry";

/** Undoes one way of writing JSON that does not parse. Returns the text itself if it finds none. */
export interface TextRepair extends RepairEntry {
  apply(text: string, schema: Schema): string;
  /** Much else could be made to parse this way, so every key must then be one that the schema declares. */
  needsDeclaredKeys?: true;
}

export const codeFence: TextRepair = {
  kind: "code-fence",
  description: "The JSON was inside a code fence. The fence is removed.",
  example: {
    tool: "run_bash",
    sent: '```json\n{"command":"ls"}\n```',
    runs: '{"command":"ls"}',
  },
  apply(text) {
    const trimmed = text.trim();
    const opening = /^```(?:json[c5]?)?/i.exec(trimmed)?.[0];
    if (!opening || trimmed.length < opening.length + 3 || !trimmed.endsWith("```")) return text;
    return trimmed.slice(opening.length, -3);
  },
};

// An escape is matched too, and left alone: a backslash before a raw newline has two readings.
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters to escape
const ESCAPE_OR_CONTROL = /\\[\s\S]|[\x00-\x1f]/g;

export const rawControlCharacter: TextRepair = {
  kind: "raw-control-character",
  description: "A string held a raw newline or tab. It is escaped.",
  example: {
    tool: "run_bash",
    sent: '{"command":"a\nb"}',
    runs: '{"command":"a\\nb"}',
  },
  apply: escapeControlCharacters,
};

export function escapeControlCharacters(text: string): string {
  return splitStrings(text, (part, isString) =>
    isString
      ? part.replace(ESCAPE_OR_CONTROL, (found) =>
          found.length > 1 ? found : JSON.stringify(found).slice(1, -1),
        )
      : part,
  );
}

export const trailingComma: TextRepair = {
  kind: "trailing-comma",
  description: "A comma came before a closing bracket. It is removed.",
  example: {
    tool: "run_bash",
    sent: '{"command":"ls",}',
    runs: '{"command":"ls"}',
  },
  apply: (text) =>
    splitStrings(text, (part, isString) =>
      isString
        ? part
        : part.replace(/,(?=[ \t\r\n]*[\]}])/g, (comma, offset: number) =>
            followsValue(part, offset) ? "" : comma,
          ),
    ),
};

export const surplusCloser: TextRepair = {
  kind: "surplus-closer",
  description: "A whole object was followed by more closing brackets. They are removed.",
  example: { tool: "run_bash", sent: '{"command":"ls"}}', runs: '{"command":"ls"}' },
  apply(text) {
    const [first = text] = topLevelParts(text);
    const rest = text.slice(first.length);
    return /^[\s\]}]*$/.test(rest) && !isBlank(rest) && isObject(parseJson(first)) ? first : text;
  },
};

export const repeatedObject: TextRepair = {
  kind: "repeated-object",
  description: "The same object was sent more than once, or beside an empty one. One is kept.",
  example: {
    tool: "run_bash",
    sent: '{}{"command":"ls"}',
    runs: '{"command":"ls"}',
  },
  apply(text) {
    const parts = topLevelParts(text);
    if (parts.length < 2) return text;
    let kept: { text: string; value: unknown } | undefined;
    for (const part of parts) {
      const value = parseJson(part);
      if (!isObject(value)) return text;
      if (isEmptyObject(value)) continue;
      kept ??= { text: part, value };
      if (!equalJson(kept.value, value)) return text;
    }
    return kept?.text ?? "{}";
  },
};

/** With no `"` and no backslash in the text, every `'` can only be a string's quote. */
export const pythonText: TextRepair = {
  kind: "python-literal",
  description: "A list or an object was written with Python's quotes. It is parsed.",
  example: {
    tool: "search_notes",
    sent: "{\"tags\":\"['home', 'bills']\"}",
    runs: '{"tags":["home","bills"]}',
  },
  apply: swapQuotes,
};

function swapQuotes(text: string): string {
  return /["\\]/.test(text) ? text : text.replaceAll("'", '"');
}

export const pythonConstant: TextRepair = {
  kind: "python-constant",
  description: "Python's True, False or None stood outside a string. It is written as JSON's.",
  example: {
    tool: "search_notes",
    sent: '{"tags":None}',
    runs: '{"tags":null}',
  },
  apply: writeConstants,
};

/** Python's constants, as JSON writes them. */
export const PYTHON_WORDS: ReadonlyMap<string, string> = new Map([
  ["True", "true"],
  ["False", "false"],
  ["None", "null"],
]);

function writeConstants(text: string): string {
  return splitStrings(text, (part, isString) =>
    isString ? part : part.replace(/\w+/g, (word) => PYTHON_WORDS.get(word) ?? word),
  );
}

export function fromPython(text: string): string {
  return writeConstants(swapQuotes(text));
}

/** Rewrites the string literals of `text`, and the stretches between them, separately. */
export function splitStrings(
  text: string,
  rewrite: (part: string, isString: boolean) => string,
): string {
  let result = "";
  let from = 0;
  for (let open = text.indexOf('"'); open >= 0; open = text.indexOf('"', from)) {
    const end = stringEnd(text, open) + 1;
    result += rewrite(text.slice(from, open), false) + rewrite(text.slice(open, end), true);
    from = end;
  }
  return result + rewrite(text.slice(from), false);
}

/** `part` lies between strings, so a comma at its very start follows a string. */
function followsValue(part: string, comma: number): boolean {
  let before = comma - 1;
  while (before >= 0 && " \t\r\n".includes(part.charAt(before))) before--;
  return before < 0 || !"[{,:".includes(part.charAt(before));
}

/** The text cut after each `}` that closes a top-level object. */
export function topLevelParts(text: string): string[] {
  const parts: string[] = [];
  let depth = 0;
  let from = 0;
  for (let at = 0; at < text.length; at++) {
    if (text[at] === '"') {
      at = stringEnd(text, at);
    } else if (text[at] === "{") {
      depth++;
    } else if (text[at] === "}" && --depth === 0) {
      parts.push(text.slice(from, at + 1));
      from = at + 1;
    }
  }
  const rest = text.slice(from);
  return rest.trim() === "" ? parts : [...parts, rest];
}
