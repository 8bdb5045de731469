import { cp } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { RUNS_FOLDER } from "../runs/findRuns";
import type { Services } from "./services";
import { sampleFolderOf } from "./ui";

/** Copies the examples out of the extension, where they can be edited, and opens them in this window. */
export async function openSample({ context, store }: Services): Promise<void> {
  const folder = sampleFolderOf(context);
  for (const part of ["package.json", "tools.json", "fixtures", RUNS_FOLDER]) {
    // The user's edits from an earlier time stay.
    await cp(context.asAbsolutePath(join("examples", part)), join(folder, part), {
      recursive: true,
      force: false,
    });
  }
  await store.open(join(folder, RUNS_FOLDER));
  await vscode.commands.executeCommand("toolmend.runs.focus");
  // A walkthrough is a tab with no text editor. It stays in view, since its next steps need the sample.
  const besideWalkthrough =
    vscode.window.tabGroups.activeTabGroup.activeTab && !vscode.window.activeTextEditor;
  await vscode.window.showTextDocument(
    vscode.Uri.file(join(folder, "fixtures", "start-here.toolcall.json")),
    {
      preview: false,
      viewColumn: besideWalkthrough ? vscode.ViewColumn.Beside : undefined,
    },
  );
}

export async function openWalkthrough({ context }: Services): Promise<void> {
  const open = (): unknown =>
    vscode.commands.executeCommand(
      "workbench.action.openWalkthrough",
      `${context.extension.id}#start`,
    );
  await open();
  // VS Code registers walkthroughs only once it is asked for one, and meanwhile shows its own.
  await sleep(500);
  const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
  if (!tab || tab.input !== undefined || tab.label.includes("Toolmend")) return;
  await vscode.window.tabGroups.close(tab);
  await open();
}
