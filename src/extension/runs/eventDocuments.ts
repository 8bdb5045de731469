import * as vscode from "vscode";
import { isShallow, parseJson } from "../../core/json";
import { MIB } from "../../io/text";
import { prettyJson } from "../../json/print";
import { EVENT_SCHEME } from "../../protocol";
import type { LinePlace } from "../../runs/eventGroup";
import { linesAt } from "../../runs/growingLog";
import type { Run } from "../../runs/run";

/** Checking a larger file as a whole on each append is slow, and VS Code hands over none above 50 MB. */
const MAX_OPENED_BYTES = 20 * MIB;

/** Goes to an event's line or, in a very large file, opens a copy of that line. */
export async function openEvent(run: Run, { line, offset, length }: LinePlace): Promise<void> {
  if (run.eventBytes <= MAX_OPENED_BYTES) return openLine(run.log.path, line);
  const uri = vscode.Uri.file(run.log.path).with({
    scheme: EVENT_SCHEME,
    query: `${offset}+${length}`,
    fragment: `L${line}`,
  });
  await vscode.window.showTextDocument(
    await vscode.languages.setTextDocumentLanguage(
      await vscode.workspace.openTextDocument(uri),
      "json",
    ),
  );
}

export async function openLine(path: string, line: number): Promise<void> {
  await vscode.commands.executeCommand("vscode.open", vscode.Uri.file(path), {
    selection: new vscode.Range(line - 1, 0, line - 1, 0),
  });
}

export function provideEventCopies(): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(EVENT_SCHEME, {
    async provideTextDocumentContent({ fsPath, query }) {
      const [offset = 0, length = 0] = query.split("+").map(Number);
      const [text = ""] = await linesAt(fsPath, [{ offset, length }]);
      const event = parseJson(text);
      return event !== undefined && isShallow(event) ? prettyJson(event) : text;
    },
  });
}
