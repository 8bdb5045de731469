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
  description?: string;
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
export function mayReplaceState(scope: Scope, key: Key | undefined, schema: Schema): boolean {
  const [toolWords, keyWords] = [wordsOf(scope.toolName), wordsOf(String(key))];
  const isOfEdits = keyWords.some((word) => EDIT_LISTS.has(word));
  return (
    toolWords.some(
      (word) => REPLACING_WORDS.has(word) || (EDITING_WORDS.has(word) && !isOfEdits),
    ) ||
    keyWords.some((word) => word === "todo" || word === "todos") ||
    saysItReplaces(scope.description) ||
    schema.sources.some(
      ({ description }) =>
        typeof description === "string" &&
        (saysItReplaces(description) || WHOLE_LIST.test(description)),
    )
  );
}

/** Only such a description bears on a verdict. */
export function saysItReplaces(description: string | undefined): boolean {
  return REPLACES.test(description ?? "");
}

const REPLACING_WORDS = new Set(
  "set put save sync write overwrite replace update upsert todowrite writetodos".split(" "),
);
/** Such a tool sets each list that it is given, but for the list of the edits themselves. */
const EDITING_WORDS = new Set(["edit", "patch", "modify", "change"]);
const EDIT_LISTS = new Set(["edits", "patches", "changes", "operations", "replacements"]);
const REPLACES =
  /\b(?:replac|overwrit)(?:es?|ing) (?:all|any|(?:the |its )?(?:existing|current|whole|entire))\b/i;
const WHOLE_LIST = /\b(?:complete|entire|full|whole|updated) (?:\w+ )?(?:list|set)\b/i;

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
