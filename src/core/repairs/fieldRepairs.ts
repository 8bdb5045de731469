import { isBlank, isEmptyObject, isObject, type JsonObject, type Key, own } from "../json";
import { type Branch, itemSchema } from "../schema/branch";
import { ANY, ARRAY, NULL, OBJECT, STRING, typeOf } from "../schema/jsonTypes";
import type { Schema } from "../schema/schema";
import type { RepairEntry } from "./entry";
import { fromPython, pythonText, rawControlCharacter, type TextRepair } from "./textRepairs";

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
/** Items with a word between them, or paths and addresses with only a space. */
const MAY_BE_TWO = /\s(?:and|or|&)\s|[./@*][^\s./@*]{0,200} [^\s./@*]{0,200}[./@*]/;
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
      MAY_BE_TWO.test(value) ||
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

type ItemShape = Pick<Branch, "types" | "properties">;
const ANY_ITEM: readonly ItemShape[] = [{ types: ANY, properties: [] }];

/** What the list's first item may be, judged through `$ref`, unions and tuples in both profiles. */
function firstItems({ schema, branch }: Field): readonly ItemShape[] {
  if (schema === schema.full) return itemSchema(branch, 0)?.branches ?? ANY_ITEM;
  return schema.full.branches
    .filter((list) => list.types & ARRAY)
    .flatMap((list) => itemSchema(list, 0)?.branches ?? ANY_ITEM);
}

export function startsWith(value: unknown, opener: string): value is string {
  return typeof value === "string" && value.trimStart().startsWith(opener);
}
