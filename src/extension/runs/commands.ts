import * as vscode from "vscode";
import { exampleOf } from "../../runs/findings/malformed";
import type { Run, RunEvent } from "../../runs/run";
import { pickPath, pickUnlessSole } from "../questions";
import type { Services } from "../services";
import { activeEditor, asText } from "../ui";
import { deleteRuns } from "./deleteRuns";
import { openEvent, openLine } from "./eventDocuments";
import { importLog, showFailures } from "./importLog";
import { importSessions } from "./importSessions";
import type { Node, ViewOptions } from "./node";
import { pickConversation, pickMatch } from "./pickConversation";
import { pickGrouping, pickModels, pickRun, pickRunsToCompare } from "./picks";

/** The view's title passes its commands the focused node, so no argument is taken on trust. */
export function runCommands(services: Services): Record<string, (...args: never[]) => unknown> {
  const { context, store, runs: view, reports, conversations } = services;
  return {
    "toolmend.openRunFolder": async (given?: vscode.Uri) => {
      const uri =
        given instanceof vscode.Uri
          ? given
          : await pickPath({
              title: "Open Run Folder",
              canSelectFolders: true,
              canSelectFiles: false,
            });
      await openRuns(services, uri.fsPath);
    },
    "toolmend.openLogAsRun": async () => {
      const uri = await pickPath({ title: "Open a Log of Detail Lines" });
      await openRuns(services, uri.fsPath);
    },
    "toolmend.closeRunFolder": async () => {
      const items = store.opened.map((path) => ({ label: asText(path), path }));
      const picked = await pickUnlessSole(items, "Close a run folder. Its files stay.");
      await store.close(picked.path);
    },
    "toolmend.importLog": (given?: unknown, selected?: unknown) =>
      importLog(
        services,
        (Array.isArray(selected) ? selected : [given]).filter((uri) => uri instanceof vscode.Uri),
      ),
    "toolmend.showFailures": (given?: vscode.Uri | string) =>
      showFailures(services, given ? vscode.Uri.parse(String(given)) : activeEditor().document.uri),
    "toolmend.importSessions": (agent?: unknown) => importSessions(services, agent),
    "toolmend.showReport": () => reports.show({}),
    "toolmend.runs.report": (node: Node, selected?: Node[]) =>
      reports.show({ runs: runsAmong(node, selected).map(({ path }) => path) }),
    "toolmend.compareRuns": async (node?: Node, selected?: Node[]) => {
      // The palette passes nothing, though two runs may be selected.
      const inView = runsAmong(undefined, view.view.selection);
      const given = node || inView.length < 2 ? runsAmong(node, selected) : inView;
      const runs = await pickRunsToCompare(store, given);
      await reports.show({ runs: runs.map(({ path }) => path), compare: "runs" });
    },
    "toolmend.compareModels": async () => {
      await store.readAll(store.ownRuns);
      await reports.show({ compare: await pickModels(store) });
    },
    "toolmend.runs.delete": async (node?: Node, selected?: Node[]) => {
      const given = runsAmong(node, selected);
      const runs = given.length > 0 ? given : [await pickRun(store, "Delete which run?")];
      await deleteRuns(store, runs);
    },
    "toolmend.askAgain": async (node?: Node) =>
      (await import("../replay/askAgain")).askAgain(services, node),
    "toolmend.forgetKey": async () =>
      new (await import("../replay/keys")).Keys(context.secrets).pickAndForget(),
    "toolmend.runs.refresh": () => store.rescan(),
    "toolmend.runs.groupBy": async (given?: Partial<ViewOptions>) => {
      const change = given && "groupBy" in given ? given : await pickGrouping(view.options);
      await view.configure(change);
    },
    "toolmend.runs.showRefusals": () => view.configure({ refusalsOnly: true }),
    "toolmend.runs.filter": async (given?: unknown) => {
      const prompt =
        "Show rows that match every word: a cause, run, worker, model, tool, repair or field.";
      const text =
        typeof given === "string"
          ? given
          : await vscode.window.showInputBox({ prompt, value: view.options.text });
      if (text !== undefined) await view.configure({ text: text.trim() });
    },
    "toolmend.runs.clearFilters": () => view.configure({ refusalsOnly: false, text: "" }),
    "toolmend.showConversation": async (node?: Node) => {
      const { ownRuns } = store;
      const only = ownRuns.length === 1 ? ownRuns[0] : undefined;
      const run = node?.is === "run" ? node.run : (only ?? (await pickRun(store, "Which run?")));
      await store.readAll([run]);
      await conversations.show({ run, conversation: await pickConversation(run) });
    },
    "toolmend.searchRuns": async () => {
      const match = await pickMatch(store.runs).finally(() => store.touch());
      if (match) await conversations.show(match);
    },
    "toolmend.runs.openEvent": ({ run, group, place }: RunEvent) =>
      conversations.show(exampleOf(run, { group, place }), false),
    "toolmend.runs.open": (node: Node) => {
      if (node.is === "finding") return conversations.showFinding(node.finding, false);
      if (node.is === "conversation")
        return conversations.show({ run: node.run, conversation: node.conversation }, false);
      if (node.is === "event") return openEvent(node.run, node.place);
      if (node.is === "problem") return openLine(node.problem.file, node.problem.line);
      return node.is === "more" && view.showMore(node.list);
    },
  };
}

async function openRuns({ store }: Services, path: string): Promise<void> {
  await store.open(path);
  await vscode.commands.executeCommand("toolmend.runs.focus");
}

/** The tree passes the clicked node and, if that is one of several selected ones, all of them. */
function runsAmong(node: Node | undefined, selected: readonly Node[] | undefined): Run[] {
  const nodes = Array.isArray(selected) && selected.length > 0 ? selected : [node];
  return nodes.flatMap((given: Node | undefined) => (given?.is === "run" ? [given.run] : []));
}
