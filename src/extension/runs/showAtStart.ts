import { relative } from "node:path";
import * as vscode from "vscode";
import type { Run } from "../../runs/run";
import type { Conversations } from "./conversations";
import { findingsIn } from "./stepNodes";
import type { RunStore } from "./store";

/** `npm start` names a run's folder in this variable, so that its window opens at that run's first failure. */
const FOLDER = process.env.TOOLMEND_SHOW_RUN;

export function isShownAtStart({ path }: Run): boolean {
  return FOLDER !== undefined && relative(FOLDER, path) === "";
}

export async function showAtStart(store: RunStore, conversations: Conversations): Promise<void> {
  if (!FOLDER) return;
  await store.ready;
  const run = store.ownRuns.find(isShownAtStart);
  if (!run) return;
  await store.follow(run);
  await vscode.commands.executeCommand("toolmend.runs.focus");
  await conversations.showFinding(findingsIn(run)[0]);
}
