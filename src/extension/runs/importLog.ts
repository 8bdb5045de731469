import { basename, dirname } from "node:path";
import * as vscode from "vscode";
import { describeImport } from "../../check/summary";
import { UserError } from "../../io/problem";
import type { Run } from "../../runs/run";
import { answered } from "../questions";
import type { Services } from "../services";
import { asText, inform } from "../ui";
import { type ImportJob, importInProcess } from "./importProcess";
import { cancellably } from "./progress";
import { projectOf, workspacePaths } from "./roots";

type NextStep = vscode.MessageItem & { command: string };

const REPORT: NextStep = { title: "Show Report", command: "toolmend.showReport" };
const RECORD: NextStep = { title: "Record an Agent…", command: "toolmend.recordAgent" };

export async function importLog(services: Services, given: vscode.Uri[]): Promise<void> {
  const defaultUri = vscode.window.activeTextEditor?.document.uri;
  const dialog = { title: "Import Log as Run", canSelectMany: true, defaultUri };
  const uris = given.length > 0 ? given : await answered(vscode.window.showOpenDialog(dialog));
  if (uris[0]) await runImport(services, jobFor(uris[0], uris));
}

/** Opens the report on a log, which is imported unless a run holds it as it is now. */
export async function showFailures(services: Services, uri: vscode.Uri): Promise<void> {
  const document = vscode.workspace.textDocuments.find(
    (open) => open.uri.toString() === uri.toString(),
  );
  if (document?.isDirty || uri.scheme === "untitled")
    throw new UserError("Save the log first, since it is read from the disk.");
  const { size, mtime } = await vscode.workspace.fs.stat(uri);
  const isCurrent = ({ file, importedAt, hasSteps }: Run): boolean => {
    const [source, other] = file?.sources ?? [];
    return (
      hasSteps &&
      !other &&
      source?.path === uri.fsPath &&
      source.bytes === size &&
      importedAt > mtime
    );
  };
  await services.store.ready;
  const folder =
    services.store.runs.find(isCurrent)?.path ??
    (await runImport(services, jobFor(uri, [uri]), undefined, true));
  if (folder) await services.reports.show({ runs: [folder] });
}

function jobFor(first: vscode.Uri, uris: readonly vscode.Uri[]): ImportJob {
  const project = projectOf(first) ?? dirname(first.fsPath);
  return { project, args: uris.map(({ fsPath }) => fsPath) };
}

/** `agent` is the one whose sessions the job imports. It gives the last run, and tells the result unless it is `quiet` and all went well. */
export async function runImport(
  services: Services,
  job: ImportJob,
  agent?: string,
  quiet = false,
): Promise<string | undefined> {
  const cli = services.context.asAbsolutePath("dist/cli.mjs");
  const title = agent ? `Importing the sessions of ${agent}` : "Importing the log";
  const imported = await cancellably(title, (signal, report) =>
    importInProcess(cli, job, signal, (percent) => report(percent, `${percent}% read`)),
  );
  if (!imported) return void inform("The import was cancelled, and left nothing behind.");
  const { folder } = imported;
  const problems = [...imported.problems, ...imported.skipped];
  for (const { file, line, message } of problems) {
    services.log.warn(asText(`${file}:${line}: ${message}`));
  }
  const warnings = problems.slice(0, 1).map(({ file, message }) => `${basename(file)}: ${message}`);
  if (problems.length > 1)
    warnings.push(`The Toolmend output lists all ${problems.length} problems.`);
  const offers = agent && imported.lacksSchemas ? [RECORD] : [];
  if (!folder) {
    const why =
      warnings.join(" ") ||
      (imported.known > 0 ? imported.notes.join(" ") : "No tool call was found.");
    throw new UserError(`Nothing was imported. ${why}`);
  }
  if (workspacePaths().includes(job.project)) {
    await services.store.rescan();
  } else {
    await services.store.open(folder);
  }
  await vscode.commands.executeCommand("toolmend.runs.focus");
  if (!quiet || warnings.length > 0)
    void announce(warnings, describeImport(imported, agent), [REPORT, ...offers]);
  return folder;
}

/** A toast with no button shows only its first line. */
async function announce(warnings: string[], result: string[], offers: NextStep[]): Promise<void> {
  const show =
    warnings.length > 0 ? vscode.window.showWarningMessage : vscode.window.showInformationMessage;
  const picked = await show([...warnings, ...result].map(asText).join(" "), ...offers);
  if (picked) await vscode.commands.executeCommand(picked.command);
}
