import * as vscode from "vscode";
import { causeOf } from "../../io/problem";
import { CallRequest, type CallsRef } from "../../protocol";
import { type Episode, readEpisode, type StepCall } from "../../runs/follow/episode";
import {
  episodeBody,
  type RepairedArguments,
  type StepAction,
} from "../../runs/report/episodePage";
import { html } from "../../runs/report/markup";
import { reportPage } from "../../runs/report/page";
import type { SuggestionAction } from "../../suggest/actions";
import { forEpisode } from "../../suggest/reportSection";
import type { LanguageServer } from "../client";
import type { Suggestions } from "../suggest/suggestions";
import type { Trials } from "../suggest/trials";
import { asText, showFailure } from "../ui";
import { openEvent } from "./eventDocuments";
import type { RunEvent } from "./node";
import type { RunStore } from "./store";

const SETTLE_MS = 300;

/** The page of one event's episode. It follows a live run, and the next event takes its place. */
export class Episodes implements vscode.Disposable {
  /** What the page shows. */
  body = "";
  private panel: vscode.WebviewPanel | undefined;
  private opened: RunEvent | undefined;
  private episode: Episode | undefined;
  private timer: NodeJS.Timeout | undefined;
  private readonly listener: vscode.Disposable;

  constructor(
    private readonly store: RunStore,
    private readonly server: LanguageServer,
    private readonly suggestions: Suggestions,
    private readonly trials: Trials,
  ) {
    this.listener = store.onChanged(() => this.updateSoon());
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.listener.dispose();
    this.panel?.dispose();
  }

  async show({ run, group, place }: RunEvent): Promise<void> {
    const event = { run, group, place };
    this.opened = event;
    void this.store.follow(run);
    const { episode, body } = await this.draw(event);
    if (this.opened !== event) return;
    [this.episode, this.body] = [episode, body];
    this.panel ??= this.createPanel();
    this.panel.title = asText(`Episode: ${group.detail.tool}`);
    this.panel.webview.html = reportPage([run], body);
    this.panel.reveal(undefined, true);
  }

  async receive(message: StepAction | SuggestionAction | { is: "ready" }): Promise<unknown> {
    const { episode } = this;
    if (message.is === "ready") {
      // The page loads afresh each time that it comes into view.
      await this.panel?.webview.postMessage({ body: this.body });
      return this.updateSoon();
    }
    if (!episode) return undefined;
    const { run, steps } = episode;
    if ("key" in message) return this.trials.act([run], message);
    if (message.is === "step-line") {
      const step = steps.find(({ at }) => at.line === message.line);
      return step && openEvent({ run, place: step.at });
    }
    const step = steps.find(({ call }) => call.captured?.line === message.line);
    const ref = refTo(episode, step?.call);
    return ref && this.server.run("toolmend.server.saveFixture", ref);
  }

  private createPanel(): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel(
      "toolmend.episode",
      "Episode",
      { viewColumn: vscode.ViewColumn.Active, preserveFocus: true },
      { enableScripts: true, enableFindWidget: true, localResourceRoots: [] },
    );
    panel.webview.onDidReceiveMessage((message) => this.receive(message).catch(showFailure));
    panel.onDidDispose(() => {
      this.panel = undefined;
      this.opened = undefined;
      this.episode = undefined;
    });
    return panel;
  }

  private updateSoon(): void {
    if (!this.panel?.visible) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.update().catch(showFailure);
    }, SETTLE_MS);
  }

  private async update(): Promise<void> {
    const { opened } = this;
    const drawn = opened && (await this.draw(opened));
    if (!drawn || this.opened !== opened) return;
    this.episode = drawn.episode;
    if (drawn.body === this.body) return;
    this.body = drawn.body;
    await this.panel?.webview.postMessage({ body: drawn.body });
  }

  private async draw(opened: RunEvent): Promise<{ episode?: Episode; body: string }> {
    const missing = (why: string): { body: string } => ({
      body: html`<h1>${opened.group.detail.tool}</h1><p>${why}</p>`.source,
    });
    const event = asItIsNow(opened);
    if (!event) return missing(`This event is no longer in ${opened.run.id}.`);
    const episode = await readEpisode(event.run, event).catch(causeOf);
    if (typeof episode === "string") return missing(`Its events cannot be read: ${episode}.`);
    const suggested = await this.suggestions.current([event.run]).catch(() => undefined);
    const suggestions = suggested && forEpisode(suggested, episode.chain);
    return { episode, body: episodeBody(episode, await this.repairIn(episode), suggestions) };
  }

  private async repairIn(episode: Episode): Promise<RepairedArguments> {
    const ref = refTo(episode, episode.steps.find(({ is }) => is === "repaired")?.call);
    const preview = ref && (await this.server.request(CallRequest, ref))?.preview;
    return preview?.shows === "diff" ? preview : undefined;
  }
}

/** A file that was replaced has been indexed afresh. */
function asItIsNow(event: RunEvent): RunEvent | undefined {
  const { run, place: known } = event;
  if (run.log.groups.includes(event.group)) return event;
  for (const group of run.log.groups) {
    const place = group.events
      .filter(
        ({ offset, length, time }) =>
          offset === known.offset && length === known.length && time === known.time,
      )
      .at(0);
    if (place) return { run, group, place };
  }
  return undefined;
}

function refTo({ run }: Episode, call: StepCall | undefined): CallsRef | undefined {
  const captured = call?.captured;
  return (
    captured && {
      uri: vscode.Uri.file(run.log.path).toString(),
      lines: [{ line: captured.line, text: captured.asEvent }],
    }
  );
}
