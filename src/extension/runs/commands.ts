import { dirname, join } from "node:path";
import * as vscode from "vscode";
import { HOW_TO_GET_TOOLS } from "../../check/catalog";
import { describeCounts, describeSavings } from "../../check/summary";
import { plural } from "../../core/json";
import { RUNS_FOLDER } from "../../runs/findRuns";
import type { Run } from "../../runs/run";
import type { Services } from "../services";
import { asText, inform } from "../ui";
import { openEvent, openLine } from "./eventDocuments";
import type { Grouping, Node, ViewOptions } from "./node";
import { showReport } from "./report";
import { workspacePaths } from "./roots";

export function runCommands(services: Services): Record<string, (...args: never[]) => unknown> {
  const { store, runs: view } = services;
  const report = (runs: readonly Run[]): Promise<void> =>
    showReport(runs).finally(() => store.touch());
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
      if (uri) await openRuns(services, uri.fsPath);
    },
    "toolmend.openLogAsRun": async (given?: vscode.Uri) => {
      const uri = given ?? (await pickPath({ title: "Open a Log of Detail Lines" }));
      if (uri) await openRuns(services, uri.fsPath);
    },
    "toolmend.closeRunFolder": async () => {
      const items = store.opened.map((path) => ({ label: asText(path), path }));
      const picked =
        items.length === 1
          ? items[0]
          : await vscode.window.showQuickPick(items, {
              placeHolder: "Close a run folder. Its files stay.",
            });
      if (picked) await store.close(picked.path);
    },
    "toolmend.importLog": (uri?: vscode.Uri, selected?: vscode.Uri[]) =>
      importLog(services, Array.isArray(selected) ? selected : uri && [uri]),
    "toolmend.showReport": () => report(store.runs),
    "toolmend.runs.report": (node: Node, selected: Node[] = [node]) =>
      report(selected.flatMap((one) => (one.is === "run" ? [one.run] : []))),
    "toolmend.compareRuns": async (node?: Node) => {
      if (store.runs.length < 2) throw new Error("It takes two runs to compare.");
      const first = node?.is === "run" ? node.run : await pickRun(store.runs, "Compare this run…");
      const second =
        first &&
        (await pickRun(
          store.runs.filter((run) => run !== first),
          "…with this one",
        ));
      if (first && second) await report([first, second]);
    },
    "toolmend.runs.refresh": () => store.rescan(),
    "toolmend.runs.groupBy": async (given?: Partial<ViewOptions>) => {
      const change = given && "groupBy" in given ? given : await pickGrouping();
      if (change) await view.configure(change);
    },
    "toolmend.runs.showRefusals": () => view.configure({ refusalsOnly: true }),
    "toolmend.runs.filter": async (given?: unknown) => {
      const prompt =
        "Show rows that match every word: a run, step, worker, model, tool, repair, reason or field.";
      const text =
        typeof given === "string"
          ? given
          : await vscode.window.showInputBox({ prompt, value: view.options.text });
      if (text !== undefined) await view.configure({ text: text.trim() });
    },
    "toolmend.runs.clearFilters": () => view.configure({ refusalsOnly: false, text: "" }),
    "toolmend.runs.open": (node: Node) => {
      if (node.is === "event") return openEvent(node);
      if (node.is === "problem") return openLine(node.problem.file, node.problem.line);
      return node.is === "more" && view.showMore(node.list);
    },
  };
}

async function pickPath(options: vscode.OpenDialogOptions): Promise<vscode.Uri | undefined> {
  return (await vscode.window.showOpenDialog(options))?.[0];
}

async function openRuns({ store }: Services, path: string): Promise<void> {
  await store.open(path);
  await vscode.commands.executeCommand("toolmend.runs.focus");
}

async function pickRun(runs: readonly Run[], placeHolder: string): Promise<Run | undefined> {
  const items = runs.map((run) => ({
    run,
    label: asText(run.id),
    description: new Date(run.time).toLocaleString(),
  }));
  return (await vscode.window.showQuickPick(items, { placeHolder }))?.run;
}

async function pickGrouping(): Promise<Partial<ViewOptions> | undefined> {
  const names: Record<Grouping, string> = {
    step: "Step and worker",
    model: "Model",
    tool: "Tool",
    repair: "Repair",
  };
  const items = [false, true].flatMap((acrossRuns) =>
    (Object.keys(names) as Grouping[]).map((groupBy) => ({
      label: names[groupBy],
      description: acrossRuns ? "across all runs" : "in each run",
      change: { groupBy, acrossRuns },
    })),
  );
  return (
    await vscode.window.showQuickPick(items, { placeHolder: "Group by", matchOnDescription: true })
  )?.change;
}

async function importLog(services: Services, given: vscode.Uri[] | undefined): Promise<void> {
  const defaultUri = vscode.window.activeTextEditor?.document.uri;
  const uris =
    given ??
    (await vscode.window.showOpenDialog({
      title: "Import Log as Run",
      canSelectMany: true,
      defaultUri,
    }));
  const [first] = uris ?? [];
  if (!uris || !first) return;
  const project =
    vscode.workspace.getWorkspaceFolder(first)?.uri.fsPath ??
    workspacePaths()[0] ??
    dirname(first.fsPath);
  const params = { uris: uris.map(String), runsFolder: join(project, RUNS_FOLDER) };
  const imported = await vscode.window.withProgress(
    {
      location: vscode.ProgressLocation.Notification,
      title: "Replaying the log",
      cancellable: true,
    },
    (_progress, token) => services.server.request("toolmend/import", params, token),
  );
  const { folder, summary, problems } = imported;
  for (const { file, line, message } of problems)
    services.log.warn(asText(`${file}:${line}: ${message}`));
  const skipped =
    problems.length > 0
      ? ` The Toolmend output lists ${plural(problems.length, "problem")}, first: ${problems[0]?.message}`
      : "";
  if (!folder) {
    throw new Error(
      `Nothing was imported. ${summary.calls > 0 ? `No call's tool has a definition. ${HOW_TO_GET_TOOLS}` : "No tool call was found."}${skipped}`,
    );
  }
  if (workspacePaths().includes(project)) await services.store.rescan();
  else await services.store.open(folder);
  await vscode.commands.executeCommand("toolmend.runs.focus");
  inform(`Replayed ${describeCounts(summary)}. ${describeSavings(imported.profiles)}${skipped}`);
}
