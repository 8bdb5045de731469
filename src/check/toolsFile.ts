import { copyKeepingDigits, stringify } from "../apis/rawJson";
import { groupBy } from "../core/collections";
import { equalJson, isWritable, type Path, parseJson, valueAt } from "../core/json";
import { replaceProperties, type TextEdit } from "../json/edits";
import type { Definition } from "../project/definition";
import { isRejectedBy } from "../requests/fault";
import { type ProviderName, whoRejects } from "../requests/providers";
import { faultsOfTool, type ToolFault } from "../requests/toolFaults";
import type { ToolRule } from "../requests/toolRule";
import { TOOL_RULES } from "../requests/toolRules";
import type { Finding } from "./call";

export interface ToolFinding extends Finding {
  quickFix?: { title: string; edits(): TextEdit[] };
}

/** What these providers would reject in a file's definitions. */
export function toolFindings(
  definitions: readonly Definition[],
  providers: readonly ProviderName[],
): ToolFinding[] {
  return definitions.flatMap((definition) => {
    const { name, strict = false, inputSchema, record, schemaAt = [] } = definition;
    const root = [...definition.path, ...schemaAt];
    if (!inputSchema) return [];
    // Under this key, Gemini takes JSON Schema as it is.
    const isJsonSchema = /json_?schema$/i.test(String(schemaAt.at(-1)));
    const asked = ({ isOfName }: ToolRule): ProviderName[] =>
      providers.filter((provider) => provider !== "gemini" || isOfName || !isJsonSchema);
    const rules = TOOL_RULES.filter((rule) => !rule.varies && isRejectedBy(rule, asked(rule)));
    const faults = faultsOfTool({ name, strict, schema: { ...inputSchema } }, rules);
    const same = groupBy(faults, ({ path, problem }) => `${path} ${problem}`);
    return Array.from(same.values(), (found): ToolFinding => {
      const [fault] = found as [ToolFault];
      const { rule, path, keyword, problem, quickFix: title } = fault;
      const rejecting = asked(rule).filter((provider) =>
        found.some(({ rule }) => isRejectedBy(rule, [provider])),
      );
      const place = rule.isOfName
        ? namePath(definition)
        : [...root, ...path, ...(keyword ? [keyword] : [])];
      const edits = (): TextEdit[] => editsFor(definition, root, fault);
      return {
        severity: "error",
        code: rule.code,
        message: `${whoRejects(rejecting)} "${name}". ${problem}`,
        range: rule.isOfName ? record.rangeAt(place) : record.keyRangeAt(place),
        isOfRequest: true,
        quickFix: title === undefined ? undefined : { title, edits },
      };
    });
  });
}

/** It stands beside the schema, or beside what holds that. */
function namePath({ record, path, schemaAt = [], name }: Definition): Path {
  const places = schemaAt.map((_key, depth) => [...path, ...schemaAt.slice(0, depth), "name"]);
  return places.find((place) => valueAt(record.value, place) === name) ?? path;
}

/** Makes the fix on a copy, and gives the keywords that it changes as edits. */
function editsFor(
  definition: Definition,
  root: Path,
  { rule, path, problem }: ToolFault,
): TextEdit[] {
  const { name, strict = false, inputSchema, record } = definition;
  const tool = { name, strict, schema: copyKeepingDigits({ ...inputSchema }) };
  const fault = [...faultsOfTool(tool, [rule])].find((own) =>
    equalJson([own.path, own.problem], [path, problem]),
  );
  if (!fault) return [];
  const before = copyKeepingDigits(fault.node);
  fault.fix();
  // Such a number was rounded when the file was parsed.
  const changed = Object.entries(fault.node).filter(
    ([key, value]) => !equalJson(value, before[key]),
  );
  if (!isWritable(parseJson(stringify(changed)))) return [];
  return replaceProperties(record, [...root, ...path], before, fault.node);
}
