import * as vscode from "vscode";
import { groupBy } from "../../core/collections";
import { Project } from "../../project/project";
import { readAllEvents } from "../../runs/findRuns";
import { reportPage } from "../../runs/report/page";
import type { Run } from "../../runs/run";
import type { TrialAction } from "../../suggest/actions";
import { type ChangeReview, reviewChange, type WantedChange } from "../../suggest/review";
import { configPathOf, contextOf, projectFolderOf } from "../../suggest/runProject";
import type { Suggestion } from "../../suggest/suggest";
import { trialBody } from "../../suggest/trialPage";
import { workspacePaths } from "../runs/roots";
import type { RunStore } from "../runs/store";
import { asText, showFailure } from "../ui";
import { applyChange } from "./applyChange";
import { buffers, unsavedDocument } from "./buffers";

export type TriedChange = Suggestion & WantedChange;

const NEWEST_RUNS = 50;
const SETTLE_MS = 500;

/** Shows what a change would do, and makes it if the user says so. It follows the runs and the file. */
export class TrialPanel {
  readonly panel: vscode.WebviewPanel;
  /** What the page shows. */
  body = "";
  private readonly first: ChangeReview;
  private timer: NodeJS.Timeout | undefined;
  private work: Promise<unknown> = Promise.resolve();
  isClosed = false;

  static async open(
    change: TriedChange,
    store: RunStore,
    onApplied: (config: string) => void,
  ): Promise<TrialPanel> {
    await store.readAll(runsFor(change, store));
    return new TrialPanel(change, store, onApplied, await review(change, store));
  }

  private constructor(
    private readonly change: TriedChange,
    private readonly store: RunStore,
    private readonly onApplied: (config: string) => void,
    private shown: ChangeReview,
  ) {
    this.first = shown;
    this.body = this.bodyOf(shown);
    this.panel = vscode.window.createWebviewPanel(
      "toolmend.trial",
      asText(`Try: ${change.action}`),
      vscode.ViewColumn.Active,
      { enableScripts: true, enableFindWidget: true, localResourceRoots: [] },
    );
    this.panel.webview.html = reportPage([], this.body);
    const listeners = vscode.Disposable.from(
      store.onChanged(() => this.updateSoon()),
      this.panel.webview.onDidReceiveMessage((action) => this.receive(action).catch(showFailure)),
    );
    this.panel.onDidDispose(() => {
      this.isClosed = true;
      clearTimeout(this.timer);
      listeners.dispose();
    });
  }

  async receive(action: TrialAction | { is: "ready" }): Promise<unknown> {
    switch (action.is) {
      case "ready":
        // The page loads afresh each time that it comes into view.
        await this.panel.webview.postMessage({ body: this.body });
        return this.updateSoon();
      case "apply":
        return this.inTurn(this.apply.bind(this, this.shown));
      case "cancel":
        return this.panel.dispose();
      case "open-config":
        return vscode.window.showTextDocument(vscode.Uri.file(this.shown.config));
      case "open-event": {
        const {
          rescued = [],
          stopped = [],
          altered = [],
        } = "trial" in this.shown ? this.shown.trial : {};
        const event = [...rescued, ...stopped, ...altered]
          .map(({ call }) => call.event)
          .find(({ run, place }) => run.path === action.run && place.line === action.line);
        return event && vscode.commands.executeCommand("toolmend.runs.openEvent", event);
      }
    }
  }

  /** Only the change that was on the page is ever written. */
  private async apply(confirmed: ChangeReview): Promise<void> {
    const now = await review(this.change, this.store);
    if (now.is !== "ready" || !isSameFile(now, confirmed)) {
      await this.show(now);
      void vscode.window.showWarningMessage(
        "Nothing was written, since toolmend.json has changed. The page shows the trial as it is now.",
      );
      return;
    }
    await applyChange(now);
    this.panel.dispose();
    this.onApplied(now.config);
  }

  private updateSoon(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      const update = async (): Promise<unknown> =>
        this.panel.visible && this.show(await review(this.change, this.store));
      this.inTurn(update).catch(showFailure);
    }, SETTLE_MS);
  }

  private inTurn(step: () => Promise<unknown>): Promise<unknown> {
    const done = this.work.then(() => this.isClosed || step());
    this.work = done.catch(() => undefined);
    return done;
  }

  private async show(now: ChangeReview): Promise<void> {
    const body = this.bodyOf(now);
    this.shown = now;
    if (body === this.body || this.isClosed) return;
    this.body = body;
    await this.panel.webview.postMessage({ body });
  }

  private bodyOf(now: ChangeReview): string {
    const file = vscode.workspace.asRelativePath(now.config);
    const isReady = now.is === "ready";
    const notes = [
      isReady &&
        !isSameFile(now, this.first) &&
        `${file} has changed since this page was opened. This is the trial as it is now.`,
      unsavedDocument(now.config) &&
        `${file} has unsaved changes, which no agent sees yet.${isReady ? " They count in this trial, and are saved with the change." : ""}`,
      !vscode.workspace.isTrusted &&
        "In Restricted Mode, Record an Agent… does not read the project's toolmend.json.",
    ].filter((note) => typeof note === "string");
    return trialBody(this.change, now, { file, notes });
  }
}

function isSameFile(now: ChangeReview, earlier: ChangeReview): boolean {
  const textOf = (review: ChangeReview): unknown =>
    review.is === "ready" ? review.before : review.is;
  return now.config === earlier.config && textOf(now) === textOf(earlier);
}

async function review(change: TriedChange, store: RunStore): Promise<ChangeReview> {
  const runs = runsFor(change, store);
  await readAllEvents(runs);
  return reviewChange(change, runs, new Project(buffers));
}

/** The change applies to every run of the project, and not only to those that suggested it. */
function runsFor({ folder, events }: TriedChange, store: RunStore): Run[] {
  const project = new Project(buffers);
  const config = configPathOf(contextOf(project, folder));
  const sharing = [...groupBy(store.runs, (run) => projectFolderOf(run, workspacePaths()))].flatMap(
    ([other, runs]) => (configPathOf(contextOf(project, other)) === config ? runs : []),
  );
  const own = new Set(events.map(({ run }) => run));
  return sharing.filter((run, at) => at < NEWEST_RUNS || own.has(run));
}
