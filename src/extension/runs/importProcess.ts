import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Imported } from "../../check/logs/importLogs";
import { parseJson } from "../../core/json";
import { UserError } from "../../io/problem";
import { DraftRun } from "../../runs/draftRun";
import { RUNS_FOLDER } from "../../runs/findRuns";

export interface ImportJob {
  /** The logs, or the option that finds them. */
  args: string[];
  project: string;
}

/**
 * Runs `toolmend import`, and gives undefined if it was cancelled. Only a process of its own can be
 * stopped in the middle of parsing a document, and the language server stays free meanwhile.
 */
export async function importInProcess(
  cli: string,
  { args, project }: ImportJob,
  signal: AbortSignal,
  onPercent: (percent: number) => void,
): Promise<Imported | undefined> {
  const runsFolder = join(project, RUNS_FOLDER);
  const child = spawn(process.execPath, [cli, "import", "--json", "--out", runsFolder, ...args], {
    cwd: project,
    env: { ...process.env, ELECTRON_RUN_AS_NODE: "1" },
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  }).on("message", onPercent);
  const { stdout, stderr } = child;
  if (!stdout || !stderr) throw new UserError("The import did not start: too many files are open.");
  const draft = new DraftRun(runsFolder, child.pid);
  signal.addEventListener("abort", () => child.kill("SIGKILL"));
  const [output, errors] = await Promise.all([
    text(stdout),
    text(stderr),
    once(child, "close"),
  ]).finally(() => draft.discard());
  // An import that was done when the user cancelled it has a result to show.
  const imported = parseJson(output) as Imported | undefined;
  if (imported || signal.aborted) return imported;
  const said = /^toolmend: (.*)/m.exec(errors)?.[1];
  throw new UserError(
    said ?? `The import stopped (${child.signalCode ?? child.exitCode}). ${errors}`,
  );
}
