import { basename, dirname, join } from "node:path";
import { type CheckedCall, causesOf, describeVerdict } from "../check/call";
import { exactArguments } from "../check/exactArguments";
import { checkFixture } from "../check/fixtures/fixture";
import { groupBy } from "../core/collections";
import { cut, equalJson } from "../core/json";
import { qualifiedName } from "../core/names";
import { fileNameFor } from "../io/printable";
import { applyEdits } from "../json/edits";
import { hashJson } from "../json/hash";
import { prettyJson } from "../json/print";
import { JsonRecord } from "../json/record";
import type { Definition } from "../project/definition";
import { FileContext } from "../project/fileContext";
import { pathFrom } from "../project/workspace";
import { maskSecrets, withSecretsMasked } from "../runs/secrets/mask";
import { written } from "./addTools";
import { createNumbered } from "./newFile";
import { settingsBeyond } from "./ownSettings";
import type { ProbeCase } from "./probe";
import type { ProjectTools } from "./projectTools";
import type { TestProject } from "./testProject";
import { wholeCallOf } from "./wholeCall";

/** A fixture that is not written yet. */
export interface DraftFixture {
  text: string;
  /** Each distinct call, as its log has it and as the fixture does. */
  calls: { logged: CheckedCall; saved: CheckedCall }[];
}

/** The definitions that these calls need and no tools file of the project has. Of a name's several, the last. */
export function toolsLacking(tools: ProjectTools, calls: readonly CheckedCall[]): Definition[] {
  const needed = new Map(calls.flatMap(definitionsOf).map((tool) => [qualifiedName(tool), tool]));
  return [...needed.values()].filter((tool) => !tools.find(tool));
}

function definitionsOf(call: CheckedCall): Definition[] {
  const own = call.definition?.inputSchema ? [call.definition] : [];
  return [...own, ...(wholeCallOf(call)?.definitions ?? [])];
}

/**
 * The distinct calls of a log or a run as a fixture in `folder`, with secrets masked. It holds only
 * the schemas and the settings that the project lacks.
 */
export function draftFixture(
  tools: ProjectTools,
  folder: string,
  origins: ReadonlyMap<CheckedCall, string | undefined>,
): DraftFixture {
  const path = join(folder, "draft.toolcall.json");
  const context = new FileContext(tools.files, path);
  const logged = distinctCalls([...origins.keys()]);
  const copied = new Map<string, Definition>();
  const named = new Set<string>();
  const cases = logged.map((call) => {
    for (const tool of [call, ...definitionsOf(call)]) {
      const followed = tools.find(tool);
      if (followed) {
        const found = context.find(followed, []);
        const isFound = "definition" in found && found.definition.file === followed.file;
        if (!isFound) named.add(pathFrom(path, followed.file));
      } else if ("schemaAt" in tool && !copied.has(qualifiedName(tool))) {
        copied.set(qualifiedName(tool), tool);
      }
    }
    const copy = copied.get(qualifiedName(call));
    return {
      origin: origins.get(call),
      ...caseOf(call, copy),
      ...settingsBeyond(context.settings, call),
    };
  });
  const sources = [...named, ...[...copied.values()].map(written)];
  const textWith = (names: readonly string[]): string => {
    const fixture = {
      cases: cases.map((rest, index) => withSecretsMasked({ name: names[index], ...rest })),
      tools: sources.length > 0 ? sources : undefined,
    };
    return withExactArguments(prettyJson(fixture), logged);
  };
  const checked = new Map(
    checkFixture(textWith([]), context).calls.map((call) => [call.path[1], call]),
  );
  const calls = logged.map((call, index) => ({ logged: call, saved: checked.get(index) ?? call }));
  return { text: textWith(distinctNames(calls.map(({ saved }) => saved))), calls };
}

/** Returns the new file's path. Throws if the disk does. */
export function saveAsFixture(
  project: TestProject,
  { text, calls: [first] }: DraftFixture,
): string {
  const stem = first ? [first.saved.name, ...causesOf(first.saved.verdict).slice(0, 1)] : [];
  return writeFixture(project, stem.join("-"), text);
}

function distinctCalls(calls: readonly CheckedCall[]): CheckedCall[] {
  const distinct = new Map<number, CheckedCall>();
  for (const call of calls) {
    const key = hashJson([
      qualifiedName(call),
      call.sentName,
      call.inText,
      call.model,
      exactArguments(call) ?? call.arguments,
      call.options,
      call.definition?.inputSchema,
    ]);
    if (!distinct.has(key)) distinct.set(key, call);
  }
  return [...distinct.values()];
}

/** `copy` is the fixture's own definition of the tool, if it has one. */
function caseOf(call: CheckedCall, copy: Definition | undefined): object {
  const { name, definition, options } = call;
  const whole = wholeCallOf(call);
  const other =
    copy && definition?.inputSchema && !equalJson(copy.inputSchema, definition.inputSchema)
      ? written(definition)
      : undefined;
  const sent = whole?.written ?? {
    arguments: call.arguments === undefined ? "" : call.arguments,
    inText: call.inText,
  };
  return {
    model: call.model,
    masked: call.masked || withSecretsMasked(sent) !== sent || undefined,
    tool: whole?.written ? undefined : other && !whole ? other : (call.sentName ?? name),
    tools: other && whole ? [other] : undefined,
    namespace: call.namespace,
    toolNames: whole?.toolNames,
    ...sent,
    truncated: options.truncated || undefined,
    cutOff: options.cutOff,
  };
}

/** Calls that fared alike are told apart by the fields at fault, or else by a number. */
function distinctNames(calls: readonly CheckedCall[]): string[] {
  const nameOf = ({ name, verdict }: CheckedCall): string =>
    `${name} is ${describeVerdict(verdict)}`;
  const alike = groupBy(calls, nameOf);
  const uses = new Map<string, number>();
  return calls.map((call) => {
    const fields = alike.get(nameOf(call))?.length === 1 ? "" : faultyFields(call);
    const name = `${nameOf(call)}${fields && ` (${fields})`}`;
    const use = (uses.get(name) ?? 0) + 1;
    uses.set(name, use);
    return use > 1 ? `${name} #${use}` : name;
  });
}

export function faultyFields({ verdict }: CheckedCall): string {
  const faults = "issues" in verdict ? verdict.issues : "repairs" in verdict ? verdict.repairs : [];
  return cut([...new Set(faults.map(({ field }) => field).filter(Boolean))].join(", "), 60);
}

function withExactArguments(text: string, calls: readonly CheckedCall[]): string {
  const record = new JsonRecord(text, undefined, 0);
  return applyEdits(
    text,
    calls.flatMap((call, index) => {
      const newText = maskSecrets(exactArguments(call) ?? "").replaceAll("\n", "\n      ");
      return newText ? [{ range: record.rangeAt(["cases", index, "arguments"]), newText }] : [];
    }),
  );
}

/** Writes cases for one tool, and returns the path. They point to its tools file, if it has one that lasts. */
export function writeCases(
  tools: ProjectTools,
  stem: string,
  tool: Definition,
  cases: readonly ProbeCase[],
): string {
  const { project } = tools;
  const toolsFile = tools.filed(tool)?.file;
  const fixture = {
    tools: toolsFile ? pathFrom(join(project.folder, "fixture"), toolsFile) : [written(tool)],
    cases: cases.map(({ name, ...sent }) => ({
      name,
      tool: sent.text ? undefined : tool.name,
      ...sent,
    })),
  };
  return writeFixture(project, stem, prettyJson(fixture));
}

/** Names a call's place without the path of this machine. */
export function originIn(path: string, line: number): string {
  return `${basename(dirname(path))}/${basename(path)}:${line}`;
}

export function writeFixture(project: TestProject, stem: string, text: string): string {
  return createNumbered(project.folder, fileNameFor(stem, "calls"), ".toolcall.json", text);
}
