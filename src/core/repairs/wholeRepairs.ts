import { isObject, type JsonObject, own } from "../json";
import type { Branch } from "../schema/branch";
import type { Schema } from "../schema/schema";
import type { RepairEntry } from "./entry";
import { foldName } from "./fieldNames";
import { parseExactly } from "./parseExactly";

/** Repairs arguments that parse, but are not the object that the tool takes. */
export interface WholeRepair extends RepairEntry {
  apply(value: unknown, schema: Schema, toolName: string): JsonObject | undefined;
}

export const nullArguments: WholeRepair = {
  kind: "null-arguments",
  description: "The arguments were null. They become {}.",
  example: {
    tool: "search_notes",
    sent: "null",
    runs: "{}",
  },
  apply: (value) => (value === null ? {} : undefined),
};

export const doubleEncoded: WholeRepair = {
  kind: "double-encoded",
  description: "The whole arguments object was sent as a JSON string. It is parsed.",
  example: {
    tool: "run_bash",
    sent: '"{\\"command\\":\\"ls\\"}"',
    runs: '{"command":"ls"}',
  },
  apply: (value) => (typeof value === "string" ? asObject(value) : undefined),
};

const WRAPPER_KEYS = new Set([
  "arguments",
  "input",
  "parameters",
  "args",
  "params",
  "kwargs",
  "properties",
]);

export const argumentsWrapper: WholeRepair = {
  kind: "arguments-wrapper",
  description: "The arguments were wrapped in one more key. They are unwrapped.",
  example: {
    tool: "run_bash",
    sent: '{"arguments":{"command":"ls"}}',
    runs: '{"command":"ls"}',
  },
  apply: (value, schema) => asObject(unwrap(value, schema, (key) => WRAPPER_KEYS.has(key))),
};

/** Whether `key`, beside others, wraps a declared field that the tool would then run without. */
export function hidesField(input: JsonObject, key: string, branches: readonly Branch[]): boolean {
  const inner = WRAPPER_KEYS.has(key) ? asObject(input[key]) : undefined;
  return Object.keys(inner ?? {}).some(
    (name) => own(input, name) === undefined && branches.some(({ byName }) => byName.has(name)),
  );
}

/** Also repairs a field whose value is under that field's name again. */
export interface KeyWrapperRepair extends WholeRepair {
  applyToField(value: unknown, schema: Schema, key: string): unknown;
}

export const keyWrapper: KeyWrapperRepair = {
  kind: "key-wrapper",
  description:
    "A value was wrapped in _, in the tool's name, or in its own key again. It is unwrapped.",
  example: { tool: "run_bash", sent: '{"run_bash":{"command":"ls"}}', runs: '{"command":"ls"}' },
  apply: (value, schema, toolName) =>
    asObject(unwrap(value, schema, (key) => key === "_" || key === toolName)),
  applyToField: (value, schema, parentKey) => unwrap(value, schema, (key) => key === parentKey),
};

/** What is under an object's only key, if that is a wrapper and no field. */
function unwrap(value: unknown, schema: Schema, isWrapper: (key: string) => boolean): unknown {
  if (!isObject(value)) return undefined;
  const [key, ...others] = Object.keys(value);
  if (key === undefined || others.length > 0 || !isWrapper(key)) return undefined;
  // Beside a declared `Input`, `input` is as likely that field as a wrapper.
  const declared = schema.branches.some(({ properties }) =>
    properties.some(({ name }) => foldName(name) === foldName(key)),
  );
  return declared ? undefined : value[key];
}

function asObject(value: unknown): JsonObject | undefined {
  const parsed = typeof value === "string" ? parseExactly(value) : value;
  return isObject(parsed) ? parsed : undefined;
}
