import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import { findingsIn } from "./stepNodes";
import type { RunStore } from "./store";
import type { RunsView } from "./view";

/** `npm start` names a run in this variable, so that its window opens at that run's first failure. */
export async function showAtStart(
  store: RunStore,
  view: RunsView,
  conversations: Conversations,
): Promise<void> {
  const id = process.env.TOOLMEND_SHOW_RUN;
  if (!id) return;
  await store.ready;
  const run = store.ownRuns.find((found) => found.id === id);
  if (!run) return;
  await store.follow(run);
  await vscode.commands.executeCommand("toolmend.runs.focus");
  await view.expand(run);
  const [finding] = findingsIn(run);
  const [example] = finding?.examples() ?? [];
  if (example) await conversations.show(example, finding);
}
