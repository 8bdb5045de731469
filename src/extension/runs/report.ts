import * as vscode from "vscode";
import { isObject, isTextList } from "../../core/json";
import { UserError } from "../../io/problem";
import { readWithProgress } from "./progress";
import { ReportPanel, type ReportServices, type ReportSubject, runsOf } from "./reportPanel";

const VIEW_TYPE = "toolmend.report";

/** The open reports, one for each subject. They come back after a reload. */
export class Reports implements vscode.Disposable {
  readonly panels = new Map<string, ReportPanel>();
  private readonly serializer = vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
    deserializeWebviewPanel: (panel, state) => this.restore(panel, subjectIn(state)),
  });

  constructor(private readonly services: ReportServices) {}

  dispose(): void {
    this.serializer.dispose();
  }

  async show(subject: ReportSubject): Promise<void> {
    const { store } = this.services;
    await store.ready;
    const runs = runsOf(subject, store);
    if (runs.length === 0) {
      throw new UserError(
        store.failure ?? "There is no run to report on. Open a run folder first.",
      );
    }
    await store.readAll(runs);
    // So that they do not push the page down once it is open. A failure has been logged.
    await this.services.suggestions.current(runs).catch(() => undefined);
    const open = this.panels.get(keyOf(subject));
    if (open) return open.panel.reveal();
    const panel = vscode.window.createWebviewPanel(VIEW_TYPE, "Report", vscode.ViewColumn.Active, {
      enableFindWidget: true,
      retainContextWhenHidden: true,
    });
    this.adopt(panel, subject);
  }

  private async restore(panel: vscode.WebviewPanel, subject: ReportSubject): Promise<void> {
    const { store } = this.services;
    let closed = false;
    panel.onDidDispose(() => {
      closed = true;
    });
    await store.ready;
    // The view may be hidden, and then nested projects have not been searched.
    await store.rescan(true);
    await readWithProgress(runsOf(subject, store)).catch(() => panel.dispose());
    store.touch();
    if (!closed) this.adopt(panel, subject);
  }

  private adopt(panel: vscode.WebviewPanel, subject: ReportSubject): void {
    const report = new ReportPanel(panel, subject, this.services);
    this.panels.set(keyOf(subject), report);
    panel.onDidDispose(() => {
      report.dispose();
      this.panels.delete(keyOf(subject));
    });
  }
}

function keyOf({ runs, compare }: ReportSubject): string {
  return JSON.stringify([runs?.toSorted(), compare]);
}

/** The page keeps its subject, which another version may have written. */
function subjectIn(state: unknown): ReportSubject {
  const { runs, compare } = isObject(state) && isObject(state.subject) ? state.subject : {};
  const [model, other] = isTextList(compare) ? compare : [];
  return {
    runs: isTextList(runs) ? runs : undefined,
    compare: compare === "runs" ? compare : model && other ? [model, other] : undefined,
  };
}
