import { equalJson } from "../../core/json";
import { profileOf } from "../../core/repairs/profiles";
import type { CheckedCall } from "../call";
import { type Advisory, MAX_ADVISORIES, subjectOf } from "./advisory";
import { adviseOnFields } from "./fields";
import { adviseOnKeywords } from "./keywords";
import { adviseOnValues } from "./values";

/** What deserves a look in a call that runs. */
export function advisoriesOn(call: CheckedCall): Advisory[] {
  const { verdict, options } = call;
  const schema = call.definition?.inputSchema;
  if (!schema || !("input" in verdict)) return [];
  const broken = options.profile === "standard" ? adviseOnKeywords(schema, verdict.input) : [];
  const passed = adviseOnFields(schema, verdict.input, profileOf(options)).filter(
    ({ code, path }) =>
      code !== "unknown-field" || !broken.some((other) => equalJson(other.path, path)),
  );
  const ofValues = adviseOnValues(verdict.input, textOf(call));
  return [...placeholdersIn(verdict), ...ofValues, ...broken, ...passed].slice(0, MAX_ADVISORIES);
}

function placeholdersIn(verdict: CheckedCall["verdict"]): Advisory[] {
  return (verdict.outcome === "repaired" ? verdict.repairs : [])
    .filter(({ kind }) => kind === "empty-placeholder")
    .slice(0, MAX_ADVISORIES)
    .map(({ path }) => ({
      code: "placeholder-list",
      path,
      message: `${subjectOf(path)} runs as [], made from a placeholder. If the tool replaces a list with it, that list is wiped.`,
    }));
}

/** Parsed input in a log was written again by whoever parsed it, so it has no repeated key to find. */
function textOf({
  arguments: sent,
  record,
  argumentsAt,
  case: inFixture,
}: CheckedCall): string | undefined {
  if (typeof sent === "string") return sent;
  if (!inFixture || !argumentsAt || sent === undefined) return undefined;
  const { offset, length } = record.nodeAt(argumentsAt);
  return record.text.slice(offset, offset + length);
}
