import { existsSync, readdirSync, readFileSync, renameSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pause } from "../io/lock";
import { codeOf } from "../io/problem";
import { replaceFile } from "../io/replaceFile";
import { prettyJson } from "../json/print";
import { keepOutOfGit } from "./gitIgnore";
import { RUN_FILE } from "./run";
import type { RunSource } from "./runFile";

interface Published {
  runId: string;
  sources: readonly RunSource[];
  /** The times of its first and last call, if the logs have any. */
  first: number | undefined;
  last: number | undefined;
  unreadable: number;
}

/** Where an import writes until it is whole. The run lies one folder deeper than any reader looks. */
export class DraftRun {
  readonly folder: string;
  private readonly runsFolder: string;
  /** The folders above it that were not there before, deepest first. */
  private readonly made: string[] = [];

  /** `pid` is the process that writes, so that whoever kills it can clear up after it. */
  constructor(runsFolder: string, pid = process.pid) {
    this.runsFolder = resolve(runsFolder);
    this.folder = join(this.runsFolder, `.importing-${pid}`);
    for (let at = this.runsFolder; !existsSync(at) && at !== dirname(at); at = dirname(at)) {
      this.made.push(at);
    }
  }

  /** Moves the run in `written` among the others, under a free name, and gives its new place. */
  publish(written: string, { runId: wanted, sources, first, last, unreadable }: Published): string {
    let runId = wanted;
    for (let attempt = 2; existsSync(join(this.runsFolder, runId)); attempt++) {
      runId = `${wanted}-${attempt}`;
    }
    const path = join(written, RUN_FILE);
    const run: object = JSON.parse(readFileSync(path, "utf8"));
    const importedAt = new Date().toISOString();
    const [createdAt, finishedAt] = [first, last].map((time) =>
      time === undefined ? importedAt : new Date(time).toISOString(),
    );
    const head = {
      runId,
      createdAt,
      finishedAt,
      importedAt,
      sources,
      unreadable: unreadable || undefined,
    };
    replaceFile(path, prettyJson({ ...run, ...head }), 0o600);
    renamePatiently(written, join(this.runsFolder, runId));
    keepOutOfGit(join(this.runsFolder, runId), this.made.length > 0);
    return join(this.runsFolder, runId);
  }

  /** Removes all that was not published. */
  discard(): void {
    if (existsSync(this.folder)) rmSync(this.folder, { recursive: true, maxRetries: 3 });
    for (const folder of this.made) {
      if (existsSync(folder) && readdirSync(folder).length === 0) rmdirSync(folder);
    }
  }
}

/** On Windows a virus scanner holds new files open, and their folder cannot be renamed meanwhile. */
function renamePatiently(from: string, to: string): void {
  for (let wait = 20; ; wait *= 2) {
    try {
      renameSync(from, to);
      return;
    } catch (error) {
      if (wait > 5000 || !["EPERM", "EBUSY", "EACCES"].includes(codeOf(error))) throw error;
      pause(wait);
    }
  }
}
