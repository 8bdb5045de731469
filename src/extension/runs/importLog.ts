import { dirname } from "node:path";
import * as vscode from "vscode";
import { describeImport, howToGetSchemas } from "../../check/summary";
import { plural } from "../../core/json";
import { UserError } from "../../io/problem";
import type { Services } from "../services";
import { asText, inform } from "../ui";
import { type ImportJob, importInProcess } from "./importProcess";
import { workspacePaths } from "./roots";

type NextStep = vscode.MessageItem & { command: string };

const REPORT: NextStep = { title: "Show Report", command: "toolmend.showReport" };
const RECORD: NextStep = { title: "Record an Agent…", command: "toolmend.recordAgent" };

export async function importLog(services: Services, given: vscode.Uri[]): Promise<void> {
  const defaultUri = vscode.window.activeTextEditor?.document.uri;
  const uris =
    given.length > 0
      ? given
      : await vscode.window.showOpenDialog({
          title: "Import Log as Run",
          canSelectMany: true,
          defaultUri,
        });
  const [first] = uris ?? [];
  if (!uris || !first) return;
  const project =
    vscode.workspace.getWorkspaceFolder(first)?.uri.fsPath ??
    workspacePaths()[0] ??
    dirname(first.fsPath);
  await runImport(services, { project, args: uris.map(({ fsPath }) => fsPath) });
}

/** `agent` is the one whose sessions the job imports. */
export async function runImport(services: Services, job: ImportJob, agent?: string): Promise<void> {
  const cli = services.context.asAbsolutePath("dist/cli.mjs");
  const imported = await vscode.window.withProgress(
    {
      location: vscode.ProgressLocation.Notification,
      title: agent ? `Importing the sessions of ${agent}` : "Importing the log",
      cancellable: true,
    },
    (_progress, token) => importInProcess(cli, job, token),
  );
  if (!imported) return inform("The import was cancelled, and left nothing behind.");
  const { folder, summary, problems } = imported;
  for (const { file, line, message } of problems) {
    services.log.warn(asText(`${file}:${line}: ${message}`));
  }
  const skipped =
    problems.length > 0
      ? ` The Toolmend output lists ${plural(problems.length, "problem")}, first: ${problems[0]?.message}`
      : "";
  const offers = agent && imported.lacksSchemas ? [RECORD] : [];
  if (!folder) {
    const why =
      summary.calls > 0
        ? `No call's tool has a definition. ${howToGetSchemas(agent)}`
        : "No tool call was found.";
    const message = `Nothing was imported. ${why}${skipped}`;
    if (offers.length === 0) throw new UserError(message);
    return void announce(message, offers);
  }
  if (workspacePaths().includes(job.project)) {
    await services.store.rescan();
  } else {
    await services.store.open(folder);
  }
  await vscode.commands.executeCommand("toolmend.runs.focus");
  void announce(describeImport(imported, agent).join(" ") + skipped, [REPORT, ...offers]);
}

/** A toast with no button shows only its first line. */
async function announce(result: string, offers: NextStep[]): Promise<void> {
  const picked = await vscode.window.showInformationMessage(asText(result), ...offers);
  if (picked) await vscode.commands.executeCommand(picked.command);
}
