import * as vscode from "vscode";
import { logFaultsTo } from "../io/problem";
import { LanguageServer } from "./client";
import { registerCommands } from "./commands";
import { Previews } from "./previews";
import { Recording } from "./record/recording";
import { Conversations } from "./runs/conversations";
import { provideEventCopies } from "./runs/eventDocuments";
import { Reports } from "./runs/report";
import { showAtStart } from "./runs/showAtStart";
import { RunStore } from "./runs/store";
import { RunsView } from "./runs/view";
import type { Services } from "./services";
import { showStatus } from "./status";
import { Suggestions } from "./suggest/suggestions";
import { ToolsFileRuns } from "./suggest/toolsFile";
import { Trials } from "./suggest/trials";
import { PinTests } from "./testing";
import { showFailure } from "./ui";

/** What the editor tests cannot reach through VS Code's own API. It is no public interface. */
type Internals = Services & { status: vscode.StatusBarItem };

let running: LanguageServer | undefined;

export function activate(context: vscode.ExtensionContext): Internals | undefined {
  const log = vscode.window.createOutputChannel("Toolmend", { log: true });
  logFaultsTo((report) => log.error(report));
  const server = new LanguageServer(context, log);
  const store = new RunStore(context, log);
  const suggestions = new Suggestions(store, log);
  const runs = new RunsView(store, server, suggestions);
  const previews = new Previews(server);
  const tests = new PinTests(server);
  const recording = new Recording(context, store, log);
  const trials = new Trials(store, suggestions);
  const conversations = new Conversations({ store, server, suggestions, trials });
  const reports = new Reports({ store, suggestions, trials, conversations });
  const status = showStatus(context, server);
  const services: Services = {
    context,
    log,
    server,
    store,
    runs,
    conversations,
    reports,
    previews,
    tests,
    recording,
    suggestions,
    trials,
  };
  context.subscriptions.push(
    log,
    store,
    runs,
    conversations,
    reports,
    previews,
    tests,
    provideEventCopies(),
    recording,
    suggestions,
    trials,
    new ToolsFileRuns(store, suggestions),
    ...registerCommands(services),
  );
  running = server;
  showAtStart(store, conversations).catch(showFailure);
  return context.extensionMode === vscode.ExtensionMode.Test ? { ...services, status } : undefined;
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}
