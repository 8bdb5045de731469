export interface ToolDefinition {
  name: string;
  /**
   * A JSON Schema, or a Standard Schema that can give one, such as zod's. It is read once per
   * object, so pass a new object to change it.
   */
  inputSchema: object;
  description?: string;
  /** Its Responses namespace or Anthropic toolset, where tools of different groups share a name. */
  namespace?: string;
  /** As in OpenAI's strict mode, which writes an optional field as a required one that takes null. */
  strict?: boolean | null;
}

/** `"extended"` and `"latest"` read as `"default"`. */
export type ProfileName = "default" | "standard" | "extended" | "latest";

export interface PrepareOptions {
  /** `"standard"` makes five repairs, and checks only `type`, `required`, `enum` and `minItems`. */
  profile?: ProfileName;
  /** Tool name to property names, added to the built-in list. `"*"` is every tool, or every list. */
  stateReplacing?: Readonly<Record<string, readonly string[]>>;
  /** Other names that a model uses for tools and fields. They apply in every profile. */
  aliases?: Aliases;
  /** `"trailing"` also recovers calls that follow prose in a reply's text. Default: `"alone"`. */
  textCalls?: "alone" | "trailing";
  /** A call that runs also gets `text`: its input as JSON, with all that no repair touched as it was sent. */
  asText?: boolean;
  /** The output hit its token limit in this call. It is refused, but for whole text under `standard`. */
  truncated?: boolean;
  /** The reply ended in the middle of this very call, which is refused however whole it looks. */
  cutOff?: CutOff;
}

export interface JudgeOptions extends PrepareOptions {
  /** What runs is the text of the arguments, as in the proxy, and not `input` with its doubles. */
  keepsText?: boolean;
}

export interface Aliases {
  /** `{ create_file: "write_file" }` */
  tools?: Readonly<Record<string, string>>;
  /** By tool, or `"*"` for every tool: `{ write_file: { file_path: "path" } }`. At any depth. */
  fields?: Readonly<Record<string, Readonly<Record<string, string>>>>;
}

/** Why a reply ended before the model had finished. */
export type CutOff =
  | "token-limit"
  | "context-window"
  | "content-filter"
  | "malformed"
  | "provider-error"
  | "interrupted"
  /** The reply says that it has finished, but its last call stops short. */
  | "unclosed"
  | "unknown";

export type RepairKind =
  | "null-for-optional"
  | "json-array-parse"
  | "empty-placeholder"
  | "bare-string-wrap"
  | "markdown-autolink-path"
  | "code-fence"
  | "raw-control-character"
  | "trailing-comma"
  | "repeated-object"
  | "null-arguments"
  | "double-encoded"
  | "arguments-wrapper"
  | "field-name-case"
  | "blank-for-optional"
  | "json-object-parse"
  | "python-literal"
  | "null-string"
  | "boolean-string"
  | "numeric-string"
  | "enum-case"
  | "item-wrapper"
  | "single-item-wrap"
  | "surplus-closer"
  | "bare-token"
  | "quoted-enum"
  | "key-wrapper"
  | "nested-item-wrapper"
  | "swallowed-parameters"
  | "invalid-escape"
  | "template-token"
  | "surrounding-junk"
  | "key-quote"
  | "outer-braces"
  | "doubled-opening"
  | "python-constant"
  | "field-name-markup"
  | "closing-tag"
  | "blank-unknown-field"
  | "null-string-for-optional"
  | "missing-default"
  | "missing-nullable"
  | "field-alias"
  | "tool-alias"
  | "tool-name-markup"
  | "tool-name-case"
  | "text-call";

export type RefusalReason =
  | "schema-mismatch"
  | "invalid-json"
  | "not-an-object"
  | "truncated"
  | "aborted"
  | "too-large"
  | "unknown-tool"
  | "call-in-text"
  | "missing-call"
  | "misconfigured";

export interface Repair {
  kind: RepairKind;
  /** `todos`, `edits[0].old_string`, or `""` for the whole arguments. */
  field: string;
}

export interface Issue {
  field: string;
  /** What is wrong there, as the retry message words it. */
  problem: string;
}

export type PreparedInput =
  | { outcome: "valid"; input: Record<string, unknown>; text?: string }
  | { outcome: "repaired"; input: Record<string, unknown>; repairs: Repair[]; text?: string }
  | { outcome: "invalid"; reason: RefusalReason; issues: Issue[]; message: string };

/** What a project sets for all its calls. */
export type Settings = Pick<PrepareOptions, "profile" | "stateReplacing" | "aliases" | "textCalls">;

export interface ToolCall {
  /** Absent for providers that give calls no id. */
  id?: string;
  name: string;
  /** The tool's group: a Responses namespace, or an Anthropic toolset. */
  namespace?: string;
  /** A string is the raw text that the model sent. Anything else is parsed input. */
  arguments?: unknown;
  /** It was cut off. `cutOff` says by what, where that is not the token limit. */
  truncated?: boolean;
  /** The reply ended in the middle of this call, which must not run however whole it looks. */
  cutOff?: CutOff;
  /** It was not made as a call, but written into the reply's text. */
  inText?: InText;
  /** The name as the model sent it, where `name` is what that was resolved to. */
  sentName?: string;
  /** Its name in the `turn` that a provider's `read` gives, where APIs would reject the one that was sent. */
  nameInHistory?: string;
  model?: string;
  /** One object for all the calls of a reply, which are not each other's retries. */
  reply?: { calls: number; tokens: number | undefined };
}

/** That a call was taken from a reply's text, or why it was not. */
export type InText =
  | "recovered"
  | "after-prose"
  | "in-reasoning"
  | "broken"
  | "other-syntax"
  | "fenced"
  /** The server could not read it, and answered with an error. */
  | "rejected"
  /** There is none, though the reply says so, or the request requires one. */
  | "announced"
  | "required"
  | "not-offered";
