import * as vscode from "vscode";
import { readAllEvents } from "../../runs/findRuns";
import type { Run } from "../../runs/run";

/** Works behind a progress bar with a Cancel button. `report` takes the percentage that is done. */
export async function cancellably<Result>(
  title: string,
  work: (
    signal: AbortSignal,
    report: (percent: number, message: string) => void,
  ) => Promise<Result>,
): Promise<Result> {
  const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
  return vscode.window.withProgress(options, (progress, token) => {
    const cancel = new AbortController();
    token.onCancellationRequested(() => cancel.abort());
    let shown = 0;
    return work(cancel.signal, (percent, message) => {
      progress.report({ increment: percent - shown, message });
      shown = percent;
    });
  });
}

/** Reads the events of `runs` behind a progress bar. Rejects if the user cancels. */
export async function readWithProgress(runs: readonly Run[]): Promise<void> {
  if (!runs.some((run) => run.isBehind)) return;
  await cancellably("Reading events", (signal, report) => {
    const onProgress = (share: number): void => {
      const percent = Math.floor(share * 100);
      report(percent, `${percent}%`);
    };
    return readAllEvents(runs, onProgress, signal);
  });
}
