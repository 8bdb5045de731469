import { readFileSync } from "node:fs";
import { type CheckedCall, describeVerdict } from "../check/call";
import { groupBy } from "../core/collections";
import { qualifiedName } from "../core/names";
import { rewriteFile } from "../io/replaceFile";
import { decode } from "../io/text";
import { applyEdits } from "../json/edits";
import { hashJson } from "../json/hash";
import { Project } from "../project/project";
import { addTools, after } from "./addTools";
import { draftFixture, faultyFields, toolsLacking, writeFixture } from "./fixtures";
import { createNew } from "./newFile";
import type { ProjectTools } from "./projectTools";
import { updatePins } from "./updatePins";

/** A long run repeats itself, and more calls with one fault would test nothing more. */
export const MOST_OF_A_KIND = 3;

export interface Pinned {
  /** The tools file and the settings that were written, for tools that the project lacked. */
  toolsFiles: string[];
  fixtures: { path: string; pins: number }[];
  /** The tools of which the project's schema gives a call another outcome than it had in its run. */
  differing: string[];
}

export function kindOf(call: CheckedCall): string {
  return JSON.stringify([qualifiedName(call), describeVerdict(call.verdict), faultyFields(call)]);
}

/** Writes a pinned fixture for each tool, of those of `origins` that are not among the `kept` calls yet. */
export function pinCalls(
  given: ProjectTools,
  origins: ReadonlyMap<CheckedCall, string>,
  kept: readonly CheckedCall[],
): Pinned {
  const lacking = toolsLacking(given, [...origins.keys()]);
  const changes = lacking.length > 0 ? addTools(given, lacking) : [];
  const tools = after(given, changes);
  for (const change of changes) {
    if ("create" in change) createNew(change.path, change.create);
    else rewriteFile(change.path, applyEdits(decode(readFileSync(change.path)), change.edits));
  }

  const { folder } = tools.project;
  const sentOf = (call: CheckedCall): number => hashJson([qualifiedName(call), call.arguments]);
  const sent = new Set(kept.map(sentOf));
  const kinds = new Map([...groupBy(kept, kindOf)].map(([kind, calls]) => [kind, calls.length]));
  const wanted = draftFixture(tools, folder, origins).calls.filter(({ saved }) => {
    const count = kinds.get(kindOf(saved)) ?? 0;
    if (sent.has(sentOf(saved)) || count >= MOST_OF_A_KIND) return false;
    sent.add(sentOf(saved));
    kinds.set(kindOf(saved), count + 1);
    return true;
  });
  const fixtures = [...groupBy(wanted, ({ logged }) => logged.name)].map(([name, calls]) => {
    const own = new Map(calls.map(({ logged }) => [logged, origins.get(logged)]));
    const { text } = draftFixture(tools, folder, own);
    const path = writeFixture(tools.project, name, text);
    return { path, pins: updatePins(new Project(given.files.workspace), path) };
  });
  const differing = wanted
    .filter(({ logged, saved }) => logged.verdict.outcome !== saved.verdict.outcome)
    .map(({ logged }) => logged.name);
  return {
    toolsFiles: changes.map(({ path }) => path),
    fixtures,
    differing: [...new Set(differing)],
  };
}
