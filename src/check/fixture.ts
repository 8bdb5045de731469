import { isObject, type JsonObject, type Path, valueAt } from "../core/json";
import { type Against, type Call, type Checked, checkCall, type Finding, problemAt } from "./call";
import { type Case, NO_TOOL, readCase } from "./fixtureCase";
import { fixtureParts, type Placed } from "./fixtureParts";
import type { JsonRecord } from "./text/record";
import { splitRecords } from "./text/split";
import { definitionsIn } from "./tools/definition";
import { type Malformed, mergeSettings, readSettings, type Settings } from "./tools/settings";
import { type Surroundings, sourceOf, type ToolSource } from "./tools/surroundings";
import { resolveFrom } from "./workspace";

interface CheckedFixture extends Checked {
  /** The sources that the file's own `tools` names. */
  ownTools: ToolSource[];
  /** False after a syntax error, when an edit could land in the wrong place. */
  wellFormed: boolean;
}

interface Header {
  tools: ToolSource[];
  settings: Settings;
  unusable: string | undefined;
}

export function checkFixture(text: string, around: Surroundings): CheckedFixture {
  const result: CheckedFixture = { calls: [], notes: [], ownTools: [], wellFormed: true };
  for (const parsed of splitRecords(around.path, text)) {
    const { header, cases, errors } = fixtureParts(parsed);
    for (const { range, cause } of errors) {
      result.wellFormed = false;
      result.notes.push(problemAt(range, `Cannot read this part of the fixture: ${cause}.`));
    }
    const shared = readHeader(header, around, result);
    result.ownTools.push(...shared.tools);
    for (const placed of cases) {
      const call = checkCase(placed, shared, around, result);
      if ("cause" in call) {
        result.notes.push(malformedCase(placed, call));
      } else {
        result.calls.push(call);
      }
    }
  }
  return result;
}

function readHeader(record: JsonRecord | undefined, around: Surroundings, result: Checked): Header {
  const { settings, unusable } = around;
  if (!record || !isObject(record.value)) return { tools: [], settings, unusable };
  const tools = readTools(record.value, record, [], around, result);
  const own = readSettings(record.value);
  if (!("cause" in own)) return { tools, settings: mergeSettings(settings, own), unusable };
  result.notes.push(problemAt(record.rangeAt([own.key]), `${own.cause}.`));
  return { tools, settings, unusable: `The fixture's ${own.cause}.` };
}

/** `tools` is a path, definitions in place, or a list of either. */
function readTools(
  { tools }: JsonObject,
  record: JsonRecord,
  path: Path,
  around: Surroundings,
  result: Checked,
): ToolSource[] {
  if (tools === undefined) return [];
  const at = [...path, "tools"];
  const written = [tools].flat();
  const sources = written
    .filter((one) => typeof one === "string")
    .map((file) => around.toolsFile(resolveFrom(around.path, file)));
  const inPlace = written.some(isObject) ? definitionsIn(tools, record, at) : [];
  if (inPlace.length > 0) sources.unshift(sourceOf("this file", inPlace));
  if (sources.length === 0 && written.length > 0) {
    sources.push({
      label: '"tools"',
      byName: new Map(),
      problem: '"tools" must be a path, or definitions that each have a name and a schema.',
    });
  }
  for (const { problem } of sources) {
    if (problem) result.notes.push(problemAt(record.rangeAt(at), problem));
  }
  return sources;
}

function checkCase(
  { record, path }: Placed,
  header: Header,
  around: Surroundings,
  result: Checked,
): Call | Malformed {
  const value = valueAt(record.value, path);
  const read = readCase(value, record, path);
  if ("cause" in read) return read;
  const tools = isObject(value) ? readTools(value, record, path, around, result) : [];
  const against = lookUp(read, tools, header, around);
  if (read.plain && "unchecked" in against) return { key: "", cause: NO_TOOL };
  return checkCall(read.call, against, mergeSettings(header.settings, read.settings));
}

function malformedCase({ record, path }: Placed, { key, cause }: Malformed): Finding {
  return problemAt(
    record.rangeAt(key ? [...path, key] : path),
    `This case is malformed: ${cause}.`,
  );
}

function lookUp(
  { call, definitions: [definition], toolNames }: Case,
  tools: ToolSource[],
  header: Header,
  around: Surroundings,
): Against {
  if (header.unusable) return { unusable: header.unusable };
  if (toolNames && !toolNames.includes(call.tool)) return { toolNames };
  return definition ? { definition } : around.find(call.tool, [tools, header.tools]);
}
