import type * as vscode from "vscode";
import type { LanguageServer } from "./client";
import type { Previews } from "./previews";
import type { Recording } from "./record/recording";
import type { Conversations } from "./runs/conversations";
import type { Reports } from "./runs/report";
import type { RunStore } from "./runs/store";
import type { RunsView } from "./runs/view";
import type { Suggestions } from "./suggest/suggestions";
import type { Trials } from "./suggest/trials";
import type { PinTests } from "./testing";

/** What commands work with. */
export interface Services {
  context: vscode.ExtensionContext;
  log: vscode.LogOutputChannel;
  server: LanguageServer;
  store: RunStore;
  runs: RunsView;
  conversations: Conversations;
  previews: Previews;
  tests: PinTests;
  recording: Recording;
  reports: Reports;
  suggestions: Suggestions;
  trials: Trials;
}
