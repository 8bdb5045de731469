import { appendFileSync } from "node:fs";
import { PRIVATE } from "./summaryFile";

/** A run's file that lines are appended to. */
export class LineFile {
  /** An append has failed, and may have left half a line. */
  private mayHaveHalfLine = false;

  constructor(private readonly path: () => string) {}

  /** Throws if the disk does. */
  append(lines: readonly string[]): void {
    const path = this.path();
    const start = this.mayHaveHalfLine ? "\n" : "";
    this.mayHaveHalfLine = true;
    appendFileSync(path, `${start}${lines.join("\n")}\n`, { mode: PRIVATE });
    this.mayHaveHalfLine = false;
  }
}
