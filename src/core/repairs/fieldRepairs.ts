import {
  isBlank,
  isEmptyObject,
  isObject,
  isUnsafeNumber,
  type JsonObject,
  type Key,
  own,
  parseJson,
} from "../json";
import { type Branch, itemSchema } from "../schema/branch";
import { ANY, ARRAY, BOOLEAN, NULL, NUMBER, OBJECT, STRING, typeOf } from "../schema/jsonTypes";
import { type Schema, typesOf } from "../schema/schema";
import type { RepairEntry } from "./entry";
import {
  fromPython,
  pythonLiteral as pythonText,
  rawControlCharacter,
  type TextRepair,
} from "./textRepairs";

/** The place of a failing value. */
export interface Field {
  schema: Schema;
  /** The branch of `schema` that the value is being made to fit. */
  branch: Branch;
  key: Key | undefined;
  replacesState(): boolean;
  /** It has the look of a list that a call replaces, of which one item would wipe the rest. */
  mayReplaceState(): boolean;
  /** `parseJson`, giving each branch of a union the same object. */
  parse(text: string): unknown;
}

export interface FieldRepair extends RepairEntry {
  /** Tried where the schema expects one of these types. */
  expects: number;
  /** The repaired value, or undefined if the repair does not apply. */
  apply(value: unknown, field: Field): unknown;
}

export function isPlaceholder(value: unknown): boolean {
  return isBlank(value) || isEmptyObject(value);
}

export const jsonArrayParse: FieldRepair = {
  kind: "json-array-parse",
  description: "A list was sent as a JSON string. It is parsed.",
  example: {
    tool: "grep",
    sent: '{"pattern":"x","globs":"[\\"*.ts\\"]"}',
    runs: '{"pattern":"x","globs":["*.ts"]}',
  },
  expects: ARRAY,
  apply: (value, field) => (startsWith(value, "[") ? field.parse(value.trim()) : undefined),
};

export const emptyPlaceholder: FieldRepair = {
  kind: "empty-placeholder",
  description: "An empty object or a blank string was sent for a list. It becomes [].",
  example: {
    tool: "grep",
    sent: '{"pattern":"x","globs":{}}',
    runs: '{"pattern":"x","globs":[]}',
  },
  expects: ARRAY,
  apply: (value, { schema, replacesState }) =>
    isPlaceholder(value) &&
    schema.full.branches.some(({ types, minItems }) => types & ARRAY && minItems < 1) &&
    !replacesState()
      ? []
      : undefined,
};

export const bareStringWrap: FieldRepair = {
  kind: "bare-string-wrap",
  description: "One string was sent for a list of strings. It becomes the only item.",
  example: {
    tool: "grep",
    sent: '{"pattern":"x","globs":"*.ts"}',
    runs: '{"pattern":"x","globs":["*.ts"]}',
  },
  expects: ARRAY,
  apply(value, field) {
    if (typeof value !== "string" || isBlank(value) || startsWith(value, "[")) return undefined;
    return firstItems(field).some((item) => item.types & STRING) ? [value] : undefined;
  },
};

const NO_VALUE = /^(?:null|none|nil|undefined|n\/a|empty|-|\(\))$/i;
const MAY_BE_MORE = /^\s*[{("'<]|[,;|，；、\t\r\n]/;
/** A list of a command's words, which a space separates. */
const COMMAND_WORDS = /(?:command|cmd|args|argv|arguments|flags|entrypoint)$/i;

/** Leaves alone a string that may also be several items, an object or no value. */
export const plainStringWrap: FieldRepair = {
  ...bareStringWrap,
  apply(value, field) {
    if (typeof value !== "string" || typeof field.key !== "string" || field.mayReplaceState())
      return undefined;
    const ambiguous =
      MAY_BE_MORE.test(value) ||
      NO_VALUE.test(value.trim()) ||
      (COMMAND_WORDS.test(field.key) && value.includes(" "));
    return ambiguous ? undefined : bareStringWrap.apply(value, field);
  },
};

export const jsonObjectParse: FieldRepair = {
  kind: "json-object-parse",
  description: "An object was sent as a JSON string. It is parsed.",
  example: {
    tool: "search_notes",
    sent: '{"range":"{\\"days\\":7}"}',
    runs: '{"range":{"days":7}}',
  },
  expects: OBJECT | ARRAY,
  apply(value, field) {
    const parsed = startsWith(value, "{") ? field.parse(value.trim()) : undefined;
    return mayStandFor(parsed, field) ? parsed : undefined;
  },
};

export const pythonLiteral: FieldRepair = parseAfter({ ...pythonText, apply: fromPython });

/** A list or object sent as a string, with its newlines escaped once where they needed it twice. */
export const controlCharacterInside: FieldRepair = parseAfter(rawControlCharacter);

export const nullString: FieldRepair = {
  kind: "null-string",
  description: "Null was sent as a string. It becomes null.",
  example: {
    tool: "search_notes",
    sent: '{"tags":"None"}',
    runs: '{"tags":null}',
  },
  expects: NULL,
  apply: (value, { schema }) =>
    isNullWord(value) && !(typesOf(schema) & STRING) ? null : undefined,
};

export const booleanString: FieldRepair = {
  kind: "boolean-string",
  description: "A boolean was sent as a string. It becomes that boolean.",
  example: {
    tool: "edit_file",
    sent: '{"path":"a","edits":[{"old_text":"a","new_text":"b"}],"dry_run":"False"}',
    runs: '{"path":"a","edits":[{"old_text":"a","new_text":"b"}],"dry_run":false}',
  },
  expects: BOOLEAN,
  apply: (value) =>
    typeof value === "string" && /^(true|false)$/i.test(value)
      ? value.toLowerCase() === "true"
      : undefined,
};

const DECIMAL = /^-?((?:0|[1-9]\d{0,14})(?:\.\d{1,14})?)(?:[eE][+-]?\d{1,2})?$/;

/** Fifteen digits always survive a double. */
export const numericString: FieldRepair = {
  kind: "numeric-string",
  description: "A number was sent as a string. It becomes that number.",
  example: {
    tool: "run_bash",
    sent: '{"command":"ls","timeout_ms":"5000"}',
    runs: '{"command":"ls","timeout_ms":5000}',
  },
  expects: NUMBER,
  apply(value) {
    const digits = typeof value === "string" ? DECIMAL.exec(value)?.[1] : undefined;
    if (digits === undefined || digits.replace(".", "").length > 15) return undefined;
    return isUnsafeNumber(Number(value)) ? undefined : Number(value);
  },
};

export const enumCase: FieldRepair = {
  kind: "enum-case",
  description: "A value differed from one member of its enum only in case. It becomes that member.",
  example: {
    tool: "grep",
    sent: '{"pattern":"x","format":"FILES"}',
    runs: '{"pattern":"x","format":"files"}',
  },
  expects: STRING,
  apply(value, { schema }) {
    if (typeof value !== "string") return undefined;
    const folded = value.toLowerCase();
    const [match, ...others] = new Set(
      schema.branches
        .flatMap((branch) => branch.members ?? [])
        .filter((member) => typeof member === "string" && member.toLowerCase() === folded),
    );
    return others.length === 0 ? match : undefined;
  },
};

export const quotedEnum: FieldRepair = {
  kind: "quoted-enum",
  description: "A member of an enum was quoted twice. One pair of quotes is removed.",
  example: {
    tool: "grep",
    sent: '{"pattern":"x","format":"\\"files\\""}',
    runs: '{"pattern":"x","format":"files"}',
  },
  expects: STRING,
  apply(value, { branch }) {
    const inner = startsWith(value, '"') ? parseJson(value) : undefined;
    return typeof inner === "string" && branch.members?.includes(inner) ? inner : undefined;
  },
};

/** The outer `item` holds the one inner list, which `item-wrapper` then unwraps. */
export const nestedItemWrapper: FieldRepair = {
  kind: "nested-item-wrapper",
  description: "A list of one list was sent under two item keys. Each stands for one of the lists.",
  example: {
    tool: "find_rows",
    sent: '{"filters":{"item":{"item":["a","b"]}}}',
    runs: '{"filters":[["a","b"]]}',
  },
  expects: ARRAY,
  apply(value, field) {
    const wantsLists = firstItems(field).every(({ types }) => (types & ~NULL) === ARRAY);
    if (!wantsLists || !isItemWrapper(value, field) || !isItemWrapper(value.item, field))
      return undefined;
    // With lists inside, or nothing, the second key may only repeat the first.
    const inner = [value.item.item].flat();
    return inner.length > 0 && !inner.some(Array.isArray) ? [value.item] : undefined;
  },
};

export const itemWrapper: FieldRepair = {
  kind: "item-wrapper",
  description: "A list was sent under an item key. It is unwrapped.",
  example: {
    tool: "grep",
    sent: '{"pattern":"x","globs":{"item":["*.ts"]}}',
    runs: '{"pattern":"x","globs":["*.ts"]}',
  },
  expects: ARRAY,
  apply(value, field) {
    const inner = isItemWrapper(value, field) ? value.item : undefined;
    // With nothing in it, the wrapper is a placeholder.
    return Array.isArray(inner) && inner.length === 0 ? undefined : inner;
  },
};

export const singleItemWrap: FieldRepair = {
  kind: "single-item-wrap",
  description: "One item was sent for a list. It becomes the only item.",
  example: {
    tool: "edit_file",
    sent: '{"path":"a","edits":{"old_text":"a","new_text":"b"}}',
    runs: '{"path":"a","edits":[{"old_text":"a","new_text":"b"}]}',
  },
  expects: ARRAY,
  apply: (value, field) => (isSingleItem(value, field) ? [value] : undefined),
};

/** A repair that parses a string once a text repair has changed it. */
function parseAfter({ apply, ...entry }: TextRepair): FieldRepair {
  return {
    ...entry,
    expects: OBJECT | ARRAY,
    apply(value, field) {
      if (!startsWith(value, "[") && !startsWith(value, "{")) return undefined;
      const text = apply(value, field.schema);
      const parsed = text === value ? undefined : field.parse(text.trim());
      return mayStandFor(parsed, field) ? parsed : undefined;
    },
  };
}

/** An object that was just parsed stands for a list only as that list's one item. */
function mayStandFor(parsed: unknown, field: Field): boolean {
  if (parsed === undefined) return false;
  return (field.branch.types & typeOf(parsed)) !== 0 || isSingleItem(parsed, field);
}

function isSingleItem(value: unknown, field: Field): boolean {
  const type = typeOf(value);
  if (
    typeof field.key === "number" ||
    !(field.branch.types & ARRAY) ||
    type & (NULL | STRING | ARRAY)
  )
    return false;
  if (field.mayReplaceState()) return false;
  const items = firstItems(field).filter((item) => item.types & type);
  if (!isObject(value)) return items.length > 0;
  if (isEmptyObject(value) || isItemWrapper(value, field)) return false;
  // `{"0": …, "1": …}` may be one item, or a whole list written as an object.
  const indexed = Object.keys(value).every((key) => /^\d+$/.test(key));
  return items.some(({ properties }) =>
    properties.length === 0
      ? !indexed
      : properties.some(({ name }) => own(value, name) !== undefined),
  );
}

function isItemWrapper(value: unknown, field: Field): value is JsonObject {
  if (!isObject(value) || !Object.hasOwn(value, "item") || Object.keys(value).length > 1) {
    return false;
  }
  return !firstItems(field).some((item) => item.properties.some(({ name }) => name === "item"));
}

type Item = Pick<Branch, "types" | "properties">;
const ANY_ITEM: readonly Item[] = [{ types: ANY, properties: [] }];

/** What the list's first item may be, judged through `$ref`, unions and tuples in both profiles. */
function firstItems({ schema, branch }: Field): readonly Item[] {
  if (schema === schema.full) return itemSchema(branch, 0)?.branches ?? ANY_ITEM;
  return schema.full.branches
    .filter((list) => list.types & ARRAY)
    .flatMap((list) => itemSchema(list, 0)?.branches ?? ANY_ITEM);
}

function startsWith(value: unknown, opener: string): value is string {
  return typeof value === "string" && value.trimStart().startsWith(opener);
}

export function isNullWord(value: unknown): boolean {
  return value === "null" || value === "None";
}
