import { groupBy } from "../collections";
import { equalJson, isBlank, type JsonObject, own } from "../json";
import type { Branch } from "../schema/branch";
import { typeOf } from "../schema/jsonTypes";
import { isForbidden, typesOf } from "../schema/schema";
import type { RepairKind } from "../types";
import type { RepairEntry } from "./entry";

export const fieldNameCase: RepairEntry = {
  kind: "field-name-case",
  description: "A field's name differed in case or separators. It is renamed.",
  example: {
    tool: "edit_file",
    sent: '{"path":"a","edits":[{"oldText":"a","newText":"b"}],"dryRun":true}',
    runs: '{"path":"a","edits":[{"old_text":"a","new_text":"b"}],"dry_run":true}',
  },
};

export const fieldNameMarkup: RepairEntry = {
  kind: "field-name-markup",
  description: "A field's name had white space or a template's tags around it. They are removed.",
  example: {
    tool: "run_bash",
    sent: '{"<arg_key>command</arg_key>":"ls"}',
    runs: '{"command":"ls"}',
  },
};

/** What becomes of a key that the schema does not declare: another name, or a refusal in these words. */
export type KeyReading = { kind: RepairKind; name: string } | { doubt: string };

/** Reads the unknown keys that are a declared one, spelt otherwise. `branches` are those that may be meant. */
export function findMisnamed(
  object: JsonObject,
  unknown: readonly string[],
  branches: readonly Branch[],
): Map<string, KeyReading> {
  const declared = [...new Set(branches.flatMap(({ byName }) => [...byName.keys()]))];
  const byFolded = groupBy(declared, foldKey);
  const twins = groupBy(
    unknown.filter((key) => byFolded.has(foldKey(key))),
    foldKey,
  );
  const readings = new Map<string, KeyReading>();
  for (const [folded, keys] of twins) {
    const names = byFolded.get(folded) ?? [];
    const absent = names.filter((name) => own(object, name) === undefined);
    for (const key of keys) {
      const value = object[key];
      if (isEntryOfMap(key, value, absent, branches)) continue;
      if (absent[0] !== undefined && absent.length === 1 && keys.length === 1) {
        const { kind } = withoutMarkup(key) === key ? fieldNameCase : fieldNameMarkup;
        readings.set(key, { kind, name: absent[0] });
      } else if (!saysNothingNew(value, names, object)) {
        const spelt = names.map((name) => JSON.stringify(name)).join(" or ");
        const doubt = `is not a field of this tool. Send ${spelt}, spelt just so, with the one value that you mean.`;
        readings.set(key, { doubt });
      }
    }
  }
  return readings;
}

function saysNothingNew(value: unknown, names: readonly string[], object: JsonObject): boolean {
  return (
    value === null || isBlank(value) || names.some((name) => equalJson(own(object, name), value))
  );
}

/** In a map of strings, `PATH` may be an entry of its own beside an optional `path`. */
function isEntryOfMap(
  key: string,
  value: unknown,
  absent: readonly string[],
  branches: readonly Branch[],
): boolean {
  return branches.some(({ otherKey, byName }) => {
    if (absent.some((name) => byName.get(name)?.required)) return false;
    const entry = otherKey?.(key);
    if (!entry?.sources.some((source) => Object.keys(source).length > 0)) return byName.size === 0;
    return !isForbidden(entry) && (typesOf(entry) & typeOf(value)) !== 0;
  });
}

const MAX_KEY = 300;
const AROUND_KEY = /<\/?(?:arg_key|arg_value|key|name|parameter)>|<[|｜][^<>]{1,40}[|｜]>/g;
const KEY_AS_TAG = /^<(?:parameter(?:=| name=))?"?([^<>"]+)"?>$/;

function withoutMarkup(key: string): string {
  return key.replace(AROUND_KEY, "").trim().replace(KEY_AS_TAG, "$1");
}

/** The same for all spellings of one key. A single letter keeps its case, as in grep's `-c` and `-C`. */
export function foldKey(key: string): string {
  if (key.length > MAX_KEY) return key;
  const letters = withoutMarkup(key).replace(/[\s_.-]/g, "");
  return letters.length > 1 ? letters.toLowerCase() : letters || key;
}

export function foldName(name: string): string {
  return name.replace(/[_-]/g, "").toLowerCase();
}
