import { basename } from "node:path";
import { type CodeAction, CodeActionKind, type Command } from "vscode-languageserver";
import { advisoriesOn } from "../check/advice/advisories";
import type { CheckedCall } from "../check/call";
import { pinEdits, pinState } from "../check/fixtures/pin";
import { cut } from "../core/json";
import { printable } from "../io/printable";
import type { TextEdit } from "../json/edits";
import { overlaps, type Range } from "../json/record";
import { CONFIG_FILE } from "../project/settings";
import { pathFrom } from "../project/workspace";
import {
  canPin,
  pickToolsFile,
  previewAction,
  refTo,
  reviewAction,
  saveAction,
  serverCommand,
  testAction,
} from "./actions";
import { type CheckedDocument, callsNear } from "./file";
import type { Session } from "./session";
import { uriOf } from "./uris";

/** A file may be all on one line. */
const MAX_SCHEMA_FIXES = 10;

type Fix = Command | { title: string; edits: TextEdit[] } | undefined | false;

/** The quick fixes of the first call in `range`, or of the schemas there. */
export function codeActions(session: Session, file: CheckedDocument, range: Range): CodeAction[] {
  const [call] = callsNear(file, range);
  const fixes = call ? callFixes(session, file, call) : schemaFixes(file, range);
  return fixes.flatMap((fix): CodeAction[] => {
    if (!fix) return [];
    const effect =
      "edits" in fix ? { edit: { changes: { [file.uri]: fix.edits } } } : { command: fix };
    return [{ title: fix.title, kind: CodeActionKind.QuickFix, ...effect }];
  });
}

function callFixes(session: Session, file: CheckedDocument, call: CheckedCall): Fix[] {
  const { hasExtension = false } = session.client;
  return [
    hasExtension && reviewAction(file, call),
    testAction(file, call),
    canPin(file, call) && pinFix(file, call, hasExtension),
    saveAction(file, call),
    hasExtension && previewAction(file, call),
    ...guardFixes(file, call),
    ...toolsFixes(session, file, call),
  ];
}

function schemaFixes({ onTools }: CheckedDocument, { start, end }: Range): Fix[] {
  const onLines = onTools.filter(
    ({ range }) => range.start.line >= start.line && range.start.line <= end.line,
  );
  const touched = onLines.filter(({ range }) => overlaps(range, { start, end }));
  return (touched.length > 0 ? touched : onLines).slice(0, MAX_SCHEMA_FIXES).map(({ quickFix }) => {
    const edits = quickFix?.edits() ?? [];
    return quickFix && edits.length > 0 && { title: printable(quickFix.title), edits };
  });
}

function pinFix(file: CheckedDocument, call: CheckedCall, hasExtension: boolean): Fix {
  const title = pinState(call) === "drifted" ? "Pin outcome (accept the change)" : "Pin outcome";
  // The extension learns of a command, for its walkthrough, but not of an edit.
  return hasExtension
    ? serverCommand(title, "toolmend.server.pin", refTo(file, call))
    : { title, edits: pinEdits(call) };
}

function guardFixes({ uri }: CheckedDocument, call: CheckedCall): Fix[] {
  const fields = advisoriesOn(call)
    .flatMap(({ code, path }) => (code === "placeholder-list" ? path.slice(-1) : []))
    .filter((key) => typeof key === "string");
  return [...new Set(fields)].map((field) =>
    serverCommand(
      `Mark "${printable(cut(field, 60))}" as state-replacing in toolmend.json`,
      "toolmend.server.markStateReplacing",
      { uri, tool: call.name, field },
    ),
  );
}

function toolsFixes(session: Session, file: CheckedDocument, call: CheckedCall): Fix[] {
  const { definition, toolNames } = call;
  // No tools file outranks a definition in the call's own file.
  if (toolNames || definition?.inputSchema || (definition && !definition.file)) return [];
  const broken = brokenFiles(session, file);
  return [
    ...broken.map((path) =>
      serverCommand(
        `Open ${printable(pathFrom(file.path, path))}, which cannot be used`,
        "toolmend.server.openFile",
        { uri: uriOf(path) },
      ),
    ),
    session.client.hasExtension && pickToolsFile(file.uri),
    !definition &&
      broken.length === 0 &&
      serverCommand("Start a tools file", "toolmend.server.startToolsFile", refTo(file, call)),
  ];
}

/** Tools files and settings that exist, and want a correction rather than a rival. */
function brokenFiles({ project }: Session, { context }: CheckedDocument): string[] {
  return [...context.consulted].filter((path) => {
    const loaded = basename(path) === CONFIG_FILE ? project.config(path) : project.toolsFile(path);
    return "cause" in loaded && !loaded.missing;
  });
}
