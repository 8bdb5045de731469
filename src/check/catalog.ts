import type { RefusalReason, RepairKind } from "../core/types";

/** What the model did and what becomes of it, for a reader who has not seen the call. */
const REPAIRS: Record<RepairKind, string> = {
  "null-for-optional": "An optional field was null, which its schema rejects. The key is dropped.",
  "json-array-parse": "A list was sent as a JSON string. It is parsed.",
  "empty-placeholder": "An empty object or a blank string was sent for a list. It becomes [].",
  "bare-string-wrap": "One string was sent for a list of strings. It becomes the only item.",
  "markdown-autolink-path":
    "A path was written as a Markdown link to itself. The link is unwrapped.",
  "code-fence": "The JSON was inside a code fence. The fence is removed.",
  "raw-control-character": "A string held a raw newline or tab. It is escaped.",
  "trailing-comma": "A comma came before a closing bracket. It is removed.",
  "repeated-object":
    "The same object was sent more than once, or beside an empty one. One is kept.",
  "null-arguments": "The arguments were null. They become {}.",
  "double-encoded": "The whole arguments object was sent as a JSON string. It is parsed.",
  "arguments-wrapper": "The arguments were wrapped in one more key. They are unwrapped.",
  "field-name-case": "A field's name differed in case, _ or -. It is renamed.",
  "blank-for-optional":
    "An optional field was a blank string, which its schema rejects. The key is dropped.",
  "json-object-parse": "An object was sent as a JSON string. It is parsed.",
  "python-literal": "A list or an object was written with Python's quotes. It is parsed.",
  "null-string": "Null was sent as a string. It becomes null.",
  "boolean-string": "A boolean was sent as a string. It becomes that boolean.",
  "numeric-string": "A number was sent as a string. It becomes that number.",
  "enum-case": "A value differed from one member of its enum only in case. It becomes that member.",
  "item-wrapper": "A list was sent under an item key. It is unwrapped.",
  "single-item-wrap": "One item was sent for a list. It becomes the only item.",
};

const REFUSALS: Record<RefusalReason, string> = {
  "schema-mismatch": "The arguments did not match the tool's schema, and no repair applied.",
  "invalid-json": "The arguments were not valid JSON.",
  "not-an-object": "The arguments were JSON, but not an object.",
  truncated: "The arguments were cut off at the output token limit.",
  "too-large": "The arguments were past the limit on size or nesting.",
  "unknown-tool": "The model called a tool that it was not offered.",
};

export const EXPLANATIONS: ReadonlyMap<string, string> = new Map(
  Object.entries({ ...REPAIRS, ...REFUSALS }),
);

export function explainCode(code: string): string {
  return EXPLANATIONS.get(code) ?? "This is the harness's own code, which Toolmend does not know.";
}

export const HOW_TO_GET_TOOLS =
  "Write a tools file with writeToolsFile() from toolmend/loop, or with `toolmend tools -- <command>` for an MCP server.";
