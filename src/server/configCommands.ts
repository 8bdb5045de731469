import { basename, dirname, join } from "node:path";
import type { CheckedCall } from "../check/call";
import { plural, valueAt } from "../core/json";
import { changeConfig, mergedWith } from "../generate/configEdits";
import { createNumbered } from "../generate/newFile";
import { UserError } from "../io/problem";
import { prettyJson } from "../json/print";
import { FileContext, STUB_SCHEMA } from "../project/fileContext";
import { CONFIG_FILE } from "../project/settings";
import { isInside, pathFrom, resolveFrom } from "../project/workspace";
import type { CallsRef, ServerCommands } from "../protocol";
import { EVENTS_FILE } from "../runs/eventLog";
import { applyAndSave, show, showMessage } from "./client";
import type { CheckedDocument } from "./file";
import { resolveCalls } from "./resolve";
import type { Session } from "./session";
import { pathOfUri } from "./uris";

// Commands that change the toolmend.json of a file. The file itself, which may be a log, is never edited.

export function markStateReplacing(
  session: Session,
  { uri, tool, field }: ServerCommands["toolmend.server.markStateReplacing"],
): Promise<void> {
  // A run's own toolmend.json records what was in force. The guard belongs in the project's.
  const inRun = basename(pathOfUri(uri)) === EVENTS_FILE;
  const path = inRun
    ? join(session.testProjectOf(pathOfUri(uri)).root, CONFIG_FILE)
    : pathOfUri(uri);
  const merged = mergedWith("stateReplacing", { stateReplacing: { [tool]: [field] } });
  return configure(session, configFor(session, path), "stateReplacing", merged);
}

export async function useToolsFile(
  session: Session,
  { uri, toolsFile }: ServerCommands["toolmend.server.useToolsFile"],
): Promise<void> {
  const picked = pathOfUri(toolsFile);
  const loaded = session.project.toolsFile(picked);
  if (!Array.isArray(loaded) || loaded.length === 0) {
    const why = Array.isArray(loaded) ? "it defines no tool" : loaded.cause;
    throw new UserError(`Cannot use ${basename(picked)}: ${why}.`);
  }
  const { file, calls } = resolveCalls(session, { uri });
  const names = new Set(loaded.map(({ name }) => name));
  const served = calls.filter(({ name }) => names.has(name));
  const outranked = served.filter((call) => hasOwnTools(file, call, picked));
  if (served.length > 0 && outranked.length === served.length) {
    throw new UserError(
      `${basename(picked)} would not be used: ${basename(file.path)} gives its own tools, and those come first.`,
    );
  }
  await addToolsFile(session, file.path, picked, "first");
  if (outranked.length > 0) {
    showMessage(
      session,
      "Warning",
      `For ${plural(outranked.length, "call")}, the tools that ${basename(file.path)} itself gives still come first.`,
    );
  } else if (calls.length > 0 && served.length === 0) {
    showMessage(session, "Warning", `${basename(picked)} defines no tool that this file calls.`);
  }
}

/** Whether the call's file, and not the project around it, says what its tool is. */
function hasOwnTools(
  { context }: CheckedDocument,
  { definition, toolNames, record, path }: CheckedCall,
  picked: string,
): boolean {
  if (!definition) return toolNames !== undefined;
  // A run's tools are its own events', and only a tools file like any other to a log elsewhere.
  const isFromOwnRun = definition.schemaId !== undefined && basename(context.path) === EVENTS_FILE;
  if (!definition.file || isFromOwnRun) return true;
  const named = [[], path].flatMap((at) => valueAt(record.value, [...at, "tools"]));
  return (
    definition.file !== picked &&
    named.some(
      (entry) => typeof entry === "string" && resolveFrom(context.path, entry) === definition.file,
    )
  );
}

/** Its tools have no schema yet, so their calls stay unchecked until someone writes one. */
export async function startToolsFile(session: Session, { uri }: CallsRef): Promise<void> {
  const { file, calls } = resolveCalls(session, { uri });
  const names = new Set(
    calls.filter((call) => !call.definition && !call.toolNames).map(({ name: tool }) => tool),
  );
  const text = prettyJson({
    tools: [...names].map((name) => ({ name, inputSchema: STUB_SCHEMA })),
  });
  const path = createNumbered(dirname(configFor(session, file.path)), "tools", ".json", text);
  await addToolsFile(session, file.path, path, "last");
  await show(session, path);
}

/** Of the files that define a name, the first wins. */
function addToolsFile(
  session: Session,
  path: string,
  toolsFile: string,
  place: "first" | "last",
): Promise<void> {
  const config = configFor(session, path);
  const added = pathFrom(config, toolsFile);
  return configure(session, config, "tools", (tools) => {
    const others = [tools ?? []]
      .flat()
      .filter((entry) => typeof entry !== "string" || resolveFrom(config, entry) !== toolsFile);
    return place === "first" ? [added, ...others] : [...others, added];
  });
}

/** The one that applies to `path`, or where a new one would. */
function configFor(session: Session, path: string): string {
  const { root } = session.testProjectOf(path);
  return (
    new FileContext(session.project, path).configPath ??
    join(isInside(root, path) ? root : dirname(path), CONFIG_FILE)
  );
}

async function configure(
  session: Session,
  path: string,
  key: Parameters<typeof changeConfig>[2],
  value: (current: unknown) => unknown,
): Promise<void> {
  const change = changeConfig(session.project.workspace, path, key, value);
  if (!change) throw new UserError(`Cannot change ${path}, since it cannot be read.`);
  await applyAndSave(session, change);
  showMessage(session, "Info", `Set "${key}" in ${path}.`);
}
