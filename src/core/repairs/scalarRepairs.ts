import { isUnsafeNumber, parseJson } from "../json";
import { BOOLEAN, NULL, NUMBER, STRING } from "../schema/jsonTypes";
import { membersLike, typesOf } from "../schema/schema";
import { type FieldRepair, startsWith } from "./fieldRepairs";

// A null, a boolean, a number or a member of an enum that was sent as another string.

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
    const [match, ...others] = new Set(membersLike(schema, value));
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

export function isNullWord(value: unknown): boolean {
  return value === "null" || value === "None";
}
