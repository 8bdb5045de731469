import type { Key } from "../json";
import { ARRAY } from "../schema/jsonTypes";
import { type Schema, typesOf } from "../schema/schema";
import type { PrepareOptions } from "../types";

/** Lists that replace a tool's whole state, where an invented `[]` would wipe it. */
export const STATE_REPLACING_ARRAY_FIELDS: Readonly<Record<string, readonly string[]>> =
  Object.freeze({
    todo_write: Object.freeze(["todos"]),
    multi_edit: Object.freeze(["edits"]),
  });

/** The call whose fields are asked about. */
export interface Scope {
  toolName: string;
  stateReplacing: PrepareOptions["stateReplacing"];
  strict?: boolean;
}

export function replacesState(scope: Scope, key: Key | undefined, schema: Schema): boolean {
  return (
    names(STATE_REPLACING_ARRAY_FIELDS, scope.toolName, key, schema) ||
    names(scope.stateReplacing, scope.toolName, key, schema) ||
    names(scope.stateReplacing, "*", key, schema) ||
    schema.full.branches.some((branch) => branch.replacesState)
  );
}

/** Few tools say that they replace a list, so their names and descriptions have to. */
export function mayReplaceState(
  { toolName }: Scope,
  key: Key | undefined,
  schema: Schema,
): boolean {
  return (
    wordsOf(toolName).some((word) => REPLACING_WORDS.has(word)) ||
    wordsOf(String(key)).some((word) => word === "todo" || word === "todos") ||
    schema.sources.some(
      ({ description }) => typeof description === "string" && SAYS_REPLACES.test(description),
    )
  );
}

const REPLACING_WORDS = new Set(
  "set put save sync write overwrite replace update upsert todowrite writetodos".split(" "),
);
const SAYS_REPLACES =
  /\b(?:replaces?|overwrites?) (?:all|any|the (?:existing|current|whole|entire))\b|\b(?:complete|entire|full|whole|updated) (?:\w+ )?(?:list|set)\b/i;

/** Of `TodoWrite`, `mcp__github__update_issue` or `issues.setLabels`. */
function wordsOf(name: string): string[] {
  return name.split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
}

function names(
  table: Scope["stateReplacing"],
  toolName: string,
  key: Key | undefined,
  schema: Schema,
): boolean {
  const fields = table && Object.hasOwn(table, toolName) ? table[toolName] : undefined;
  if (!fields) return false;
  if (typeof key === "string" && fields.includes(key)) return true;
  return fields.includes("*") && (typesOf(schema.full) & ARRAY) !== 0;
}
