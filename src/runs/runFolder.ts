import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../io/problem";
import { EVENTS_FILE } from "./eventLog";
import { keepOutOfGit } from "./gitIgnore";
import { STEPS_FILE } from "./steps/step";
import { PRIVATE } from "./summaryFile";

/** A new run's folder, which is made when it is first needed. */
export class RunFolder {
  /** Undefined until it has been made. */
  path: string | undefined;

  constructor(
    private readonly runsFolder: string,
    private readonly name: string,
  ) {}

  /** Gives its path. Throws if the disk does, and tries again the next time. */
  make(): string {
    if (this.path) return this.path;
    this.path = claim(this.runsFolder, this.name);
    for (const file of [EVENTS_FILE, STEPS_FILE])
      writeFileSync(join(this.path, file), "", { mode: PRIVATE });
    return this.path;
  }
}

/** Creating a folder either succeeds or finds it taken, so two processes never share a run. */
function claim(runsFolder: string, wanted: string): string {
  const isNew = mkdirSync(runsFolder, { recursive: true }) !== undefined;
  for (let attempt = 1; ; attempt++) {
    const path = join(runsFolder, attempt === 1 ? wanted : `${wanted}-${attempt}`);
    try {
      mkdirSync(path, { mode: 0o700 });
      keepOutOfGit(path, isNew);
      return path;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
  }
}
