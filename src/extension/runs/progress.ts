import * as vscode from "vscode";
import { readAllEvents } from "../../runs/findRuns";
import type { Run } from "../../runs/run";

/** Quicker work shows no bar. After three toasts in a row, VS Code hides the next, which may be the result. */
const QUICK_MS = 400;

/** Works behind a progress bar with a Cancel button. `report` takes the percentage that is done. */
export async function cancellably<Result>(
  title: string,
  work: (
    signal: AbortSignal,
    report: (percent: number, message: string) => void,
  ) => Promise<Result>,
): Promise<Result> {
  const cancel = new AbortController();
  let report = (_percent: number, _message: string): void => undefined;
  let latest: Parameters<typeof report> | undefined;
  const result = work(cancel.signal, (...state) => {
    latest = state;
    report(...state);
  });
  const timer = setTimeout(() => {
    const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
    void vscode.window.withProgress(options, (progress, token) => {
      token.onCancellationRequested(() => cancel.abort());
      let shown = 0;
      report = (percent, message) => {
        progress.report({ increment: percent - shown, message });
        shown = percent;
      };
      if (latest) report(...latest);
      return result.catch(() => undefined);
    });
  }, QUICK_MS);
  return result.finally(() => clearTimeout(timer));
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
