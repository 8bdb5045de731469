import { basename, dirname, join } from "node:path";
import * as vscode from "vscode";
import { EVENTS_FILE } from "../../runs/eventLog";
import { RUNS_FOLDER } from "../../runs/findRuns";
import { looksLikeRun } from "../../runs/looksLikeRun";
import { RUN_FILE, Run } from "../../runs/run";
import { answered } from "../questions";

export const NOT_THE_USERS = "**/{node_modules,.local}/**";

export function workspacePaths(): string[] {
  return (vscode.workspace.workspaceFolders ?? [])
    .filter(({ uri }) => uri.scheme === "file")
    .map(({ uri }) => uri.fsPath);
}

/** The workspace folder that holds a file, or else the first. */
export function projectOf(uri: vscode.Uri): string | undefined {
  return vscode.workspace.getWorkspaceFolder(uri)?.uri.fsPath ?? workspacePaths()[0];
}

/** The workspace's one folder, or the one that the user picks. Undefined in a window with none. */
export async function pickProject(placeHolder: string): Promise<string | undefined> {
  const folders = workspacePaths();
  if (folders.length < 2) return folders[0];
  return (await answered(vscode.window.showWorkspaceFolderPick({ placeHolder }))).uri.fsPath;
}

/** Each workspace folder's `.local/runs`, or the folder itself where it may be a run or a folder of runs. */
export async function usualRoots(): Promise<string[]> {
  const roots = await Promise.all(
    workspacePaths().map(async (folder) => {
      const itself = new Run(folder, "folder");
      await itself.refresh();
      const holdsRuns = itself.exists || /^(runs|\.local)$/.test(basename(folder));
      return [join(folder, RUNS_FOLDER), ...(holdsRuns ? [folder] : [])];
    }),
  );
  return roots.flat();
}

/** What is found at a workspace's root may be another program's. One run of ours vouches for the rest. */
export async function withoutStrangers(root: string, runs: Run[]): Promise<Run[]> {
  if (!workspacePaths().includes(root)) return runs;
  for (const run of runs.slice(0, 20)) if (await looksLikeRun(run)) return runs;
  return [];
}

/** The `.local/runs` of projects inside the workspace. */
export async function nestedRoots(): Promise<string[]> {
  const files = await vscode.workspace.findFiles(
    `*/**/.local/runs/*/{${RUN_FILE},${EVENTS_FILE}}`,
    "**/node_modules/**",
    20_000,
  );
  return [...new Set(files.map(({ fsPath }) => dirname(dirname(fsPath))))];
}

export function isInWorkspace(path: string): boolean {
  return vscode.workspace.getWorkspaceFolder(vscode.Uri.file(path)) !== undefined;
}
