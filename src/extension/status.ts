import * as vscode from "vscode";
import { describeCounts } from "../check/summary";
import { plural } from "../core/json";
import { isFixture } from "../project/fixtureName";
import { CountsRequest } from "../protocol";
import { isServed, type LanguageServer } from "./client";
import { setContext } from "./ui";

/** Says how many calls the active file holds, and tells the menus which files are logs. */
export function showStatus(
  { subscriptions }: vscode.ExtensionContext,
  server: LanguageServer,
): vscode.StatusBarItem {
  const item = vscode.window.createStatusBarItem("toolmend.calls", vscode.StatusBarAlignment.Left);
  item.name = "Toolmend calls";
  item.command = "workbench.actions.view.problems";
  // A menu opens before the server can answer, so each open file's last answer is kept.
  const logs = new Set<string>();
  let latest = 0;

  function markLog({ uri }: vscode.TextDocument, isLog: boolean): void {
    // A remote window knows a file by its URI's path, and a local one by the system's.
    for (const path of [uri.path, uri.fsPath]) logs[isLog ? "add" : "delete"](path);
    setContext("logs", [...logs]);
  }

  async function update(): Promise<void> {
    const turn = ++latest;
    const document = vscode.window.activeTextEditor?.document;
    const asked = document && server.isStarted && isServed(document);
    const counts = asked
      ? await server.request(CountsRequest, { uri: document.uri.toString() }).catch(() => undefined)
      : undefined;
    if (turn !== latest) return;
    if (asked) markLog(document, !isFixture(document.uri.path) && Boolean(counts?.calls));
    if (!counts?.calls) {
      item.text = "";
      return item.hide();
    }
    const { calls, invalid, repaired, unchecked, drifted } = counts;
    const notValid = Object.entries({ refused: invalid, repaired, unchecked })
      .filter(([, count]) => count > 0)
      .map(([outcome, count]) => `${count} ${outcome}`);
    item.text = `$(tools) ${plural(calls, "call")}: ${notValid.join(", ") || "valid"}`;
    item.tooltip = `Toolmend found ${describeCounts(counts)}${drifted > 0 ? `; ${plural(drifted, "pin")} drifted` : ""}.`;
    item.show();
  }

  subscriptions.push(
    item,
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.workspace.onDidCloseTextDocument(
      (document) => isServed(document) && markLog(document, false),
    ),
    server.onChanged(update),
  );
  return item;
}
