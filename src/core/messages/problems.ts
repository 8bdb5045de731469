import { cut, isObject, type JsonObject, type Key, valueAt } from "../json";
import { foldKey } from "../repairs/fieldNames";
import { isPlaceholder } from "../repairs/fieldRepairs";
import { replacesState, type Scope } from "../repairs/stateReplacing";
import type { Branch } from "../schema/branch";
import type { RawIssue } from "../schema/issues";
import { ARRAY } from "../schema/jsonTypes";
import { typesOf } from "../schema/schema";
import { fieldName } from "../verdict";
import { describeBranches, describeExpected, describeReceived, readSignature } from "./wording";

const MAX_FORMS = 20;
const PLACEHOLDER_WARNING =
  " This field replaces the tool's entire state on every call; do not send an empty object or empty string as a placeholder — provide the real, complete list.";

/** One line of a retry message. `sent` is the input before any field was repaired. */
export function describeIssue(issue: RawIssue, scope: Scope, sent: JsonObject): string {
  const { path, value } = issue;
  // A key that the model made up may be of any length.
  const field = fieldName(path.map((key) => (typeof key === "string" ? escaped(key) : key)));
  const asSent = path.reduce<unknown>(childAsSent, sent);
  const received = asSent === undefined ? value : asSent;
  const must = (words: string): string =>
    path.length === 0 && issue.is !== "mismatch"
      ? `The arguments must ${words}.`
      : `"${field}": received ${describeReceived(received)}, but it must ${words}.`;
  switch (issue.is) {
    case "doubt":
      return `"${field}" ${issue.words}`;
    case "unknown-key":
      return `"${field}" is not a field of this tool. ${fieldsBeside(issue.branch, path.length)}`;
    case "undecided":
      return must(`have one of these forms: ${formsOf(issue.branches)}`);
    case "assertion": {
      const options = issue.options.flatMap(({ branch, broken }) => {
        if (broken.length > 0) return broken.map(({ words }) => words).join(" and ");
        return branch.types === 0 ? [] : `be ${describeBranches([branch])}`;
      });
      return must([...new Set(options)].join(", or "));
    }
    case "mismatch": {
      const { schema } = issue;
      if (value === undefined && typeof path.at(-1) === "string") {
        return `"${field}" is missing. It is required and must be ${describeExpected(schema)}.`;
      }
      const wipes =
        isPlaceholder(received) &&
        typesOf(schema) & ARRAY &&
        replacesState(scope, path.at(-1), schema);
      return must(`be ${describeExpected(schema, received)}`) + (wipes ? PLACEHOLDER_WARNING : "");
    }
  }
}

function escaped(key: string): string {
  return /^[\w-]{0,128}$/.test(key) ? key : JSON.stringify(cut(key, 128)).slice(1, -1);
}

/** The message lists the top-level fields further down. */
function fieldsBeside({ byName }: Branch, depth: number): string {
  const advice = "Leave it out, or send its value in the field that is meant for it";
  return depth > 1 && byName.size > 0
    ? `${advice}. The fields there are: ${cut([...byName.keys()].join(", "), 300)}.`
    : `${advice}.`;
}

function formsOf(branches: readonly Branch[]): string {
  const forms = [
    ...new Set(branches.map((branch) => `{${cut(readSignature([branch]).text, 300)}}`)),
  ];
  return forms.slice(0, MAX_FORMS).join(" or ") + (forms.length > MAX_FORMS ? " or …" : "");
}

/** A field that was renamed is found under the name that it was sent with. */
function childAsSent(parent: unknown, key: Key): unknown {
  const child = valueAt(parent, [key]);
  if (child !== undefined || typeof key !== "string" || !isObject(parent)) return child;
  return Object.entries(parent).find(([name]) => foldKey(name) === foldKey(key))?.[1];
}
