import type { Command } from "vscode-languageserver";
import type { CheckedCall } from "../check/call";
import { rangeOf, wantsSchema } from "../check/call";
import { pinState } from "../check/fixtures/pin";
import { lacksArguments } from "../check/rejection";
import { isTestable } from "../generate/regressionTest";
import type { CallsRef, ServerCommands } from "../protocol";
import type { CheckedDocument } from "./file";

// What can be done with a call. Hovers, lenses and quick fixes each offer some of these.

export function serverCommand<Name extends keyof ServerCommands>(
  title: string,
  command: Name,
  argument: ServerCommands[Name],
): Command {
  return { title, command, arguments: [argument] };
}

/** A link may be clicked after an edit has moved its call. */
export function refTo(file: CheckedDocument, call: CheckedCall): CallsRef {
  return {
    uri: file.uri,
    position: rangeOf(call).start,
    identity: file.tracker.identify(file, call),
  };
}

/** Needs the extension. */
export function previewAction(file: CheckedDocument, call: CheckedCall): Command | undefined {
  const { outcome } = call.verdict;
  if (outcome !== "invalid" && outcome !== "repaired") return undefined;
  const title = outcome === "invalid" ? "Preview Retry Message" : "Preview Repair";
  return { title, command: "toolmend.previewRetryMessage", arguments: [refTo(file, call)] };
}

/** Needs the extension. */
export function reviewAction(file: CheckedDocument, call: CheckedCall): Command | undefined {
  if (pinState(call) !== "drifted") return undefined;
  return {
    title: "Review drifted pin",
    command: "toolmend.reviewPin",
    arguments: [refTo(file, call)],
  };
}

/** Needs the extension. */
export function pickToolsAction({ uri }: CheckedDocument, call: CheckedCall): Command | undefined {
  return wantsSchema(call) ? pickToolsFile(uri) : undefined;
}

export function pickToolsFile(uri: string): Command {
  return { title: "Pick a tools file…", command: "toolmend.pickToolsFile", arguments: [{ uri }] };
}

export function canPin(file: CheckedDocument, call: CheckedCall): boolean {
  return file.editable && call.verdict.outcome !== "unchecked" && pinState(call) !== "holds";
}

export function pinAction(file: CheckedDocument, call: CheckedCall): Command | undefined {
  if (!canPin(file, call) || pinState(call) !== "none") return undefined;
  return serverCommand("Pin outcome", "toolmend.server.pin", refTo(file, call));
}

export function testAction(file: CheckedDocument, call: CheckedCall): Command | undefined {
  return isTestable(call)
    ? serverCommand("Create regression test", "toolmend.server.createTests", refTo(file, call))
    : undefined;
}

export function saveAction(file: CheckedDocument, call: CheckedCall): Command | undefined {
  return call.case || lacksArguments(call)
    ? undefined
    : serverCommand("Save as Fixture", "toolmend.server.saveFixture", refTo(file, call));
}
