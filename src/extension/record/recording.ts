import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import type { ProxyState } from "../../proxy/server";
import { RUNS_FOLDER } from "../../runs/findRuns";
import type { RunStore } from "../runs/store";
import { asText, inform, setContext } from "../ui";
import { connectAgent, provideAgentLines } from "./connectAgent";
import { rememberEndpoint, usedEndpoints } from "./memory";
import { askChoices, type Choices, pickAgent } from "./picks";
import { type ProxyProcess, startProxy } from "./proxyProcess";

interface Active extends Choices {
  proxy: ProxyProcess;
  /** Undefined before the first request. */
  state?: ProxyState;
}

/** In the workspace's state while a recording runs, so it outlasts one that the window ends. */
const RECORDING_KEY = "recordingAt";

/** The one proxy that a window may run, and the status bar item that stops it. */
export class Recording implements vscode.Disposable {
  private active: Active | undefined;
  /** Settles when the last start or stop is done, so that no two overlap. */
  private changing: Promise<unknown> = Promise.resolve();
  private readonly pages = provideAgentLines();
  private readonly item = vscode.window.createStatusBarItem(
    "toolmend.recording",
    vscode.StatusBarAlignment.Left,
  );

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly store: RunStore,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.item.name = "Toolmend recording";
    this.item.command = "toolmend.stopRecording";
    this.item.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
    const url = context.workspaceState.get<string>(RECORDING_KEY);
    if (url === undefined) return;
    this.show(undefined);
    void this.offerOutput(
      `The recording ended when this window was closed or reloaded, so an agent that uses ${url} gets no answer.`,
      "Record Again",
    );
  }

  dispose(): void {
    void this.active?.proxy.stop();
    this.active = undefined;
    this.item.dispose();
    this.pages.dispose();
  }

  /** Starts a recording, or connects one more agent to the one that runs. */
  async record(): Promise<void> {
    await this.changing;
    const { active } = this;
    if (active) {
      const agent = await pickAgent(
        active.upstream,
        `Already recording ${hostOf(active)}. Add which agent?`,
      );
      if (this.active === active) await connect({ ...active, agent });
      return;
    }
    const choices = await askChoices(usedEndpoints(this.context).map(({ upstream }) => upstream));
    const progress = { location: vscode.ProgressLocation.Window, title: "Starting the proxy" };
    await vscode.window.withProgress(progress, () => this.inTurn(() => this.start(choices)));
  }

  stop(): Promise<void> {
    return this.inTurn(async () => {
      const { active } = this;
      if (!active) return inform("Nothing is being recorded.");
      this.show(undefined);
      await active.proxy.stop();
      await this.store.rescan(false);
      void this.announceEnd(active.proxy);
    });
  }

  private inTurn(change: () => Promise<void>): Promise<void> {
    const done = this.changing.then(change);
    this.changing = done.catch(() => undefined);
    return done;
  }

  private async start(choices: Choices): Promise<void> {
    if (this.active) return;
    const proxy = await this.launch(choices);
    const active = { ...choices, proxy };
    this.show(active);
    void proxy.ended.then((how) => {
      if (this.active === active) void this.announceDeath(active, how);
    });
    const port = Number(new URL(proxy.url).port);
    await rememberEndpoint(this.context, { upstream: choices.upstream, port });
    await vscode.commands.executeCommand("toolmend.runs.focus");
    await connect(active);
    if (proxy.run === undefined) {
      void this.offerOutput("The proxy runs, but cannot write its run.");
    } else if (choices.project === undefined) {
      await this.store.open(join(this.ownFolder, RUNS_FOLDER));
    } else {
      await this.store.rescan(false);
    }
  }

  /** Stands in for a project's folder. */
  private get ownFolder(): string {
    return vscode.Uri.joinPath(this.context.globalStorageUri, "recordings").fsPath;
  }

  /** The aliases in a toolmend.json rename an agent's calls, which takes the user's trust. */
  private folderFor(project: string | undefined): string {
    return (vscode.workspace.isTrusted && project) || this.ownFolder;
  }

  private async launch({ upstream, watch, prompts, project }: Choices): Promise<ProxyProcess> {
    const cwd = this.folderFor(project);
    if (cwd !== project) await mkdir(cwd, { recursive: true });
    const job = {
      cli: this.context.asAbsolutePath("dist/cli.mjs"),
      upstream,
      watch,
      prompts,
      cwd,
      runsFolder: join(project ?? cwd, RUNS_FOLDER),
      onOutput: (line: string) => this.log.info(asText(line)),
      onState: (state: ProxyState) => this.noteState(state),
    };
    const onAnyPort = (): Promise<ProxyProcess> => startProxy({ ...job, port: 0 });
    const port = usedEndpoints(this.context).find((used) => used.upstream === upstream)?.port;
    return port ? startProxy({ ...job, port }).catch(onAnyPort) : onAnyPort();
  }

  private noteState(state: ProxyState): void {
    const { active } = this;
    if (!active) return;
    active.state = state;
    this.show(active);
    if (state.failure)
      void this.offerOutput(
        `${active.upstream} does not answer (${state.failure}), so the agent gets status 502.`,
      );
  }

  private show(active: Active | undefined): void {
    this.active = active;
    setContext("recording", active !== undefined);
    void this.context.workspaceState.update(RECORDING_KEY, active?.proxy.url);
    if (!active) {
      this.item.hide();
      return;
    }
    const { watch, upstream, proxy, state } = active;
    const notes = [
      state ? state.failure && "which does not answer" : "no request yet",
      watch && "only watching",
    ];
    this.item.text = [`$(debug-stop) Recording ${hostOf(active)}`, ...notes]
      .filter(Boolean)
      .join(", ");
    this.item.tooltip = asText(`Toolmend passes ${proxy.url} on to ${upstream}. Click to stop.`);
    this.item.show();
  }

  private async announceEnd({ url }: ProxyProcess): Promise<void> {
    const message = `A recording has stopped. An agent gets an answer from ${url} only while one runs.`;
    if (await vscode.window.showInformationMessage(asText(message), "Show Report")) {
      await vscode.commands.executeCommand("toolmend.showReport");
    }
  }

  private announceDeath({ proxy }: Active, how: string): Promise<void> {
    this.show(undefined);
    return this.offerOutput(
      `The proxy has ended (${how}), so an agent that uses ${proxy.url} gets no answer.`,
      "Record Again",
    );
  }

  private async offerOutput(message: string, ...again: "Record Again"[]): Promise<void> {
    const answer = await vscode.window.showErrorMessage(asText(message), ...again, "Show Output");
    if (answer === "Show Output") this.log.show();
    else if (answer) await vscode.commands.executeCommand("toolmend.recordAgent");
  }
}

function connect({ agent, proxy, upstream, project }: Active): Promise<void> {
  return connectAgent(agent, { url: proxy.url, upstream: new URL(upstream) }, project);
}

function hostOf({ upstream }: Choices): string {
  return asText(new URL(upstream).host);
}
