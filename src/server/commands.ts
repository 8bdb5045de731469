import { basename } from "node:path";
import type { CheckedCall } from "../check/call";
import { HOW_TO_GET_TOOLS } from "../check/catalog";
import { pinDiff, pinEdits } from "../check/fixtures/pin";
import { lacksArguments } from "../check/rejection";
import { equalJson, plural } from "../core/json";
import { draftFixture, originIn, saveAsFixture, writeCases } from "../generate/fixtures";
import { type ProbeCase, probeCases, wellFormedCase } from "../generate/probe";
import { UserError } from "../io/problem";
import type { Definition } from "../project/definition";
import type { CallsRef, ServerCommands, ToolRef } from "../protocol";
import { requestEdits, show, showMessage, tellFailure, warnOfUnsaved } from "./client";
import { markStateReplacing, startToolsFile, useToolsFile } from "./configCommands";
import { createTests } from "./createTests";
import { settleTools, warnOfOtherOutcome } from "./followTools";
import { requireCalls, toolsOf } from "./resolve";
import type { Session } from "./session";
import { pathOfUri, uriOf } from "./uris";

const COMMANDS: {
  [Name in keyof ServerCommands]: (
    session: Session,
    argument: ServerCommands[Name],
  ) => Promise<void>;
} = {
  "toolmend.server.createTests": createTests,
  "toolmend.server.pin": pinInTurn,
  "toolmend.server.saveFixture": saveFixture,
  "toolmend.server.openSchema": openSchema,
  "toolmend.server.newFixture": (session, tool) =>
    fixtureFor(session, tool, "", ({ inputSchema }) => [wellFormedCase(inputSchema)]),
  "toolmend.server.probe": (session, tool) => fixtureFor(session, tool, "-probe", probeCases),
  "toolmend.server.startToolsFile": startToolsFile,
  "toolmend.server.useToolsFile": useToolsFile,
  "toolmend.server.openFile": (session, { uri }) => show(session, pathOfUri(uri)),
  "toolmend.server.markStateReplacing": markStateReplacing,
};

export const COMMAND_NAMES = Object.keys(COMMANDS);

export async function runCommand(
  session: Session,
  name: string,
  argument: unknown,
): Promise<boolean> {
  try {
    await COMMANDS[name as keyof ServerCommands](session, argument as never);
    return true;
  } catch (error) {
    tellFailure(session, error);
    return false;
  }
}

/** Pins are written one at a time, each into the text that the one before has left. */
function pinInTurn(session: Session, ref: ServerCommands["toolmend.server.pin"]): Promise<void> {
  const turn = lastPin.then(() => pin(session, ref));
  lastPin = turn.catch(() => undefined);
  return turn;
}

let lastPin: Promise<void> = Promise.resolve();

async function pin(session: Session, ref: ServerCommands["toolmend.server.pin"]): Promise<void> {
  const { file, calls } = requireCalls(session, ref);
  if (!file.editable)
    throw new UserError("Pins are written only into a fixture with no syntax error.");
  if (ref.reviewed && !equalJson(calls.map(pinDiff), [ref.reviewed])) {
    throw new UserError("The case or its outcome has changed since that diff. Review it again.");
  }
  const edits = calls.flatMap(pinEdits);
  const unchecked = calls.filter(({ verdict }) => verdict.outcome === "unchecked").length;
  if (edits.length > 0) {
    await requestEdits(session, file.uri, edits);
    warnOfUnsaved(session, file);
  }
  if (unchecked > 0) {
    showMessage(
      session,
      "Warning",
      `${plural(unchecked, "call")} could not be checked, and so not be pinned.`,
    );
  } else if (edits.length === 0) {
    showMessage(session, "Info", "There is no pin to write.");
  }
}

async function saveFixture(
  session: Session,
  ref: ServerCommands["toolmend.server.saveFixture"],
): Promise<void> {
  const origins = new Map<CheckedCall, string>();
  for (const { file, calls, lineOf } of [ref, ...(ref.more ?? [])].map((callRef) =>
    requireCalls(session, callRef),
  )) {
    for (const call of calls) {
      if (!lacksArguments(call)) origins.set(call, originIn(file.path, lineOf(call)));
    }
  }
  if (origins.size === 0) throw new UserError("There is no call with arguments here.");
  const tools = await settleTools(session, pathOfUri(ref.uri), [...origins.keys()]);
  if (!tools) return;
  const draft = draftFixture(tools, tools.project.folder, origins);
  await showFixture(session, saveAsFixture(tools.project, draft));
  warnOfOtherOutcome(session, draft);
  warnOfUnsaved(session, tools);
}

/** The project's own definition is the one to edit. A run has only a copy. */
async function openSchema(session: Session, ref: CallsRef): Promise<void> {
  const { file, calls } = requireCalls(session, ref);
  const [call] = calls;
  const tools = session.projectToolsOf(file.path);
  const definition = call && (tools.find(call) ?? call.definition);
  if (!definition?.file) {
    throw new UserError(
      `Neither the run nor a tools file defines "${call?.name}". ${HOW_TO_GET_TOOLS}`,
    );
  }
  await show(session, definition.file, definition.record.lineAt(definition.path));
}

async function fixtureFor(
  session: Session,
  { uri, name }: ToolRef,
  suffix: string,
  casesFor: (tool: Definition) => ProbeCase[],
): Promise<void> {
  const tool = toolsOf(session, uri).find((definition) => definition.name === name);
  if (!tool) throw new UserError(`${basename(pathOfUri(uri))} does not define "${name}".`);
  const tools = session.projectToolsOf(pathOfUri(uri));
  await showFixture(session, writeCases(tools, `${name}${suffix}`, tool, casesFor(tool)));
}

/** With the cursor on its first case, where the quick fixes are. */
function showFixture(session: Session, path: string): Promise<void> {
  const [first] = session.readAfresh(uriOf(path)).calls;
  const { line, character } = first?.record.rangeAt(first.nameAt).start ?? {};
  return show(session, path, line, character);
}
