import * as vscode from "vscode";
import { describeCounts } from "../check/summary";
import { plural } from "../core/json";
import { isFixture } from "../project/fixtureName";
import { CountsRequest } from "../protocol";
import { isServed, type LanguageServer } from "./client";
import { setContext } from "./ui";

/** Says how many calls the active file holds, and lets commands show only where they apply. */
export function showStatus(
  { subscriptions }: vscode.ExtensionContext,
  server: LanguageServer,
): vscode.StatusBarItem {
  const item = vscode.window.createStatusBarItem("toolmend.calls", vscode.StatusBarAlignment.Left);
  item.name = "Toolmend calls";
  item.command = "workbench.actions.view.problems";
  let latest = 0;

  async function update(): Promise<void> {
    const turn = ++latest;
    const document = vscode.window.activeTextEditor?.document;
    const asked = document && server.isStarted && isServed(document);
    const counts = asked
      ? await server.request(CountsRequest, { uri: document.uri.toString() }).catch(() => undefined)
      : undefined;
    if (turn !== latest) return;
    const holds =
      document && counts?.calls ? (isFixture(document.uri.path) ? "fixture" : "log") : undefined;
    setContext("activeFile", holds);
    if (!counts || !holds) {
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
    server.onChanged(update),
  );
  return item;
}
