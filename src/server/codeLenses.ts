import { basename } from "node:path";
import type { CodeLens, Command } from "vscode-languageserver";
import { type CheckedCall, describeVerdict, rangeOf } from "../check/call";
import { pinState } from "../check/fixtures/pin";
import { lineRange } from "../json/record";
import { isToolsFile } from "../project/toolsFileName";
import { EVENTS_FILE } from "../runs/eventLog";
import { pinAction, previewAction, reviewAction, saveAction, serverCommand } from "./actions";
import type { CheckedDocument } from "./file";
import type { Session } from "./session";

const MAX_LENSED = 2000;
const ICONS = {
  valid: "$(check)",
  repaired: "$(wrench)",
  invalid: "$(circle-slash)",
  unchecked: "$(question)",
};

export function codeLenses(session: Session, file: CheckedDocument): CodeLens[] {
  if (file.calls.length === 0)
    return isToolsFile(session.project, file.path) ? toolLenses(file) : [];
  const { hasExtension = false } = session.client;
  // A narrow editor cuts lenses off at the right, so a drifted pin's review comes first.
  const actions = hasExtension
    ? [reviewAction, previewAction, pinAction, saveAction]
    : [pinAction, saveAction];
  const lenses = file.calls
    .filter(
      ({ case: inFixture, verdict }) =>
        inFixture || verdict.outcome === "repaired" || verdict.outcome === "invalid",
    )
    .slice(0, MAX_LENSED)
    .flatMap((call) => {
      const { start } = rangeOf(call);
      const commands = [
        outcomeLabel(call, hasExtension),
        ...actions.flatMap((action) => action(file, call) ?? []),
      ];
      return commands.map((command) => ({ range: { start, end: start }, command }));
    });
  // A run's own files are shown through the Runs view.
  const isLog = file.calls.every((call) => !call.case) && basename(file.path) !== EVENTS_FILE;
  const command = {
    title: "$(pulse)\u00a0Show What Went Wrong",
    command: "toolmend.showFailures",
    arguments: [file.uri],
  };
  return hasExtension && isLog ? [{ range: lineRange(0), command }, ...lenses] : lenses;
}

function outcomeLabel(call: CheckedCall, withIcon: boolean): Command {
  const pin = { none: "", holds: " · pin holds", drifted: " · pin drifted" }[pinState(call)];
  return {
    title: `${withIcon ? `${ICONS[call.verdict.outcome]}\u00a0` : ""}${describeVerdict(call.verdict)}${pin}`,
    command: "",
  };
}

function toolLenses(file: CheckedDocument): CodeLens[] {
  return file
    .tools()
    .filter(({ inputSchema }) => inputSchema)
    .flatMap(({ name, record, path }) => {
      const { start } = record.rangeAt(path);
      const tool = { uri: file.uri, name };
      const commands = [
        serverCommand("Probe this tool", "toolmend.server.probe", tool),
        serverCommand("New Fixture", "toolmend.server.newFixture", tool),
      ];
      return commands.map((command) => ({ range: { start, end: start }, command }));
    });
}
