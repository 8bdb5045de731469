import * as vscode from "vscode";
import { readAllEvents } from "../../runs/findRuns";
import type { Run } from "../../runs/run";

/** Reads the events of `runs` behind a progress bar. Rejects if the user cancels. */
export async function readWithProgress(runs: readonly Run[]): Promise<void> {
  if (!runs.some((run) => run.isBehind)) return;
  const options = {
    location: vscode.ProgressLocation.Notification,
    title: "Reading events",
    cancellable: true,
  };
  await vscode.window.withProgress(options, (progress, token) => {
    const cancel = new AbortController();
    token.onCancellationRequested(() => cancel.abort());
    let reported = 0;
    const report = (share: number): void => {
      const percent = Math.floor(share * 100);
      if (percent > reported) {
        progress.report({ increment: percent - reported, message: `${percent}%` });
      }
      reported = percent;
    };
    return readAllEvents(runs, report, cancel.signal);
  });
}
