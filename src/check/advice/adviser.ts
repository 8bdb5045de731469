import { equalJson } from "../../core/json";
import { profileOf } from "../../core/repairs/profiles";
import type { CheckedCall } from "../call";
import { type Advisory, MAX_ADVISORIES, subjectOf } from "./advisory";
import { adviseOnFields } from "./fields";
import { FullSchemaCheck } from "./fullSchema";
import { adviseOnValues } from "./values";

/** Advises on the calls of one file, so that a note on a schema is given once. */
export class Adviser {
  private readonly fullSchema = new FullSchemaCheck();

  advisoriesOn(call: CheckedCall): Advisory[] {
    const { verdict, options } = call;
    const schema = call.definition?.inputSchema;
    if (!schema || !("input" in verdict)) return [];
    const broken = this.fullSchema.advise(
      schema,
      verdict.input,
      isLarge(verdict.input) ? "first" : "all",
    );
    const passed = adviseOnFields(schema, verdict.input, profileOf(options)).filter(
      ({ code, path }) =>
        code !== "unknown-field" || !broken.some((one) => equalJson(one.path, path)),
    );
    const advisories = placeholdersIn(verdict).concat(
      adviseOnValues(verdict.input, textOf(call)),
      broken,
      passed,
    );
    return advisories.slice(0, MAX_ADVISORIES);
  }
}

const MANY_VALUES = 10_000;

function isLarge(input: object): boolean {
  const pending = [input];
  let values = 0;
  for (const holder of pending) {
    const children: unknown[] = Array.isArray(holder) ? holder : Object.values(holder);
    values += children.length;
    if (values > MANY_VALUES) return true;
    for (const child of children)
      if (typeof child === "object" && child !== null) pending.push(child);
  }
  return false;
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
