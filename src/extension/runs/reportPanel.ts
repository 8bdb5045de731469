import { basename } from "node:path";
import * as vscode from "vscode";
import { countOnce } from "../../runs/countOnce";
import { failureKey, failuresOf } from "../../runs/findings/findings";
import { readAllEvents } from "../../runs/findRuns";
import type { ReportAction } from "../../runs/report/findings";
import { nameOfRuns, type ReportOptions, reportBody, reportPage } from "../../runs/report/page";
import type { Selection } from "../../runs/report/selection";
import type { Run } from "../../runs/run";
import type { SuggestionAction } from "../../suggest/actions";
import { forReport } from "../../suggest/reportSection";
import type { Services } from "../services";
import { asText, showFailure } from "../ui";
import { pickEvent } from "./pickEvent";
import type { RunStore } from "./store";

/** What a report is about. */
export interface ReportSubject {
  /** Paths. Default: all the user's runs, later ones too. */
  runs?: string[];
  compare?: ReportOptions["compare"];
}

export type ReportServices = Pick<Services, "store" | "suggestions" | "trials" | "conversations">;

/** From `media/report.js`. */
type ReportMessage =
  { is: "ready" } | { is: "select"; selection: Selection } | SuggestionAction | ReportAction;

/** Changes that come together, such as a run's counters and its events, are drawn once. */
const SETTLE_MS = 300;

/** Keeps one report current. The page is sent its new content, since loading it again would scroll it. */
export class ReportPanel implements vscode.Disposable {
  private readonly store: RunStore;
  private readonly listeners: vscode.Disposable;
  private timer: NodeJS.Timeout | undefined;
  private disposed = false;
  /** What the page was loaded with, and what it shows now. */
  private readonly loaded: string;
  shown: string;

  constructor(
    readonly panel: vscode.WebviewPanel,
    private readonly subject: ReportSubject,
    private readonly services: ReportServices,
  ) {
    this.store = services.store;
    this.listeners = vscode.Disposable.from(
      this.store.onChanged(() => this.updateSoon()),
      panel.onDidChangeViewState(() => this.updateSoon()),
      panel.webview.onDidReceiveMessage((message: ReportMessage) =>
        this.receive(message).catch(showFailure),
      ),
    );
    this.loaded = reportBody(this.runs, this.options);
    this.shown = this.loaded;
    panel.title = this.title;
    panel.webview.options = { enableScripts: true, localResourceRoots: [] };
    panel.webview.html = reportPage(this.runs, this.loaded);
  }

  dispose(): void {
    this.disposed = true;
    clearTimeout(this.timer);
    this.listeners.dispose();
  }

  private get runs(): readonly Run[] {
    return runsOf(this.subject, this.store);
  }

  private get title(): string {
    const { subject, runs } = this;
    const pair = subject.compare === "runs" ? runs.map(({ id }) => id).reverse() : subject.compare;
    return asText(
      pair?.length === 2 ? `Compare: ${pair.join(" → ")}` : `Report: ${nameOfRuns(runs)}`,
    );
  }

  private get options(): ReportOptions {
    const { subject, store } = this;
    const gone = (subject.runs ?? []).filter(
      (path) => !store.runs.some((run) => run.path === path),
    );
    const notes = [
      store.failure,
      !subject.runs &&
        store.ownRuns.length < store.runs.length &&
        "The sample's runs are left out.",
      ...gone.map((path) => `${basename(path)} is no longer there.`),
    ].filter((note) => typeof note === "string");
    const suggested = this.services.suggestions.known(this.runs);
    const suggestions = suggested && forReport(suggested, "editor");
    return { shownIn: "editor", compare: subject.compare, notes, suggestions };
  }

  async receive(message: ReportMessage): Promise<void> {
    if (message.is === "select") return pickEvent(this.runs, message.selection);
    if (message.is === "finding" || message.is === "conversation") return this.openFrom(message);
    if (message.is !== "ready") return this.services.trials.act(this.runs, message);
    // The page loads again when it is moved to another window.
    this.shown = this.loaded;
    await this.panel.webview.postMessage({ subject: this.subject });
    this.updateSoon();
  }

  private async openFrom(action: ReportAction): Promise<void> {
    const { runs, services } = this;
    if (action.is === "finding") {
      const finding = failuresOf(countOnce(runs)).find(
        (found) => failureKey(found) === action.finding,
      );
      return services.conversations.showFinding(finding);
    }
    const run = runs.find(({ path }) => path === action.run);
    const conversation = run?.steps.index.get(action.id);
    return run && conversation && services.conversations.show({ run, conversation });
  }

  private updateSoon(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.update().catch(showFailure);
    }, SETTLE_MS);
  }

  private async update(): Promise<void> {
    const { panel, store } = this;
    if (!panel.visible) return;
    if (this.runs.some((run) => run.isBehind)) {
      await readAllEvents(this.runs);
      store.touch();
    }
    if (this.disposed) return;
    const body = reportBody(this.runs, this.options);
    if (body === this.shown) return;
    this.shown = body;
    panel.title = this.title;
    await panel.webview.postMessage({ body });
  }
}

export function runsOf({ runs }: ReportSubject, store: RunStore): readonly Run[] {
  return runs ? store.runs.filter(({ path }) => runs.includes(path)) : store.ownRuns;
}
