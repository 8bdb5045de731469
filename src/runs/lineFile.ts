import { appendFileSync } from "node:fs";
import { PRIVATE } from "./summaryFile";

/** While the disk fails, lines wait up to this length. */
const MAX_WAITING_LENGTH = 2 ** 25;

/** A run's file that lines are appended to at once or, if the disk fails, as soon as it can. */
export class LineFile {
  private readonly waiting: { text: string; lines: number }[] = [];
  private waitingLength = 0;
  private dropped = 0;
  /** An append has failed, and may have left half a line. */
  private mayHaveHalfLine = false;

  constructor(private readonly path: () => string) {}

  get isBehind(): boolean {
    return this.waiting.length > 0;
  }

  /** How many lines the file will never get. Once its run `isFinished`, those that wait too. */
  countLost(isFinished: boolean): number {
    const unwritten = isFinished ? this.waiting : [];
    return unwritten.reduce((sum, { lines }) => sum + lines, this.dropped);
  }

  append(lines: readonly string[]): void {
    if (this.waitingLength > MAX_WAITING_LENGTH) {
      this.dropped += lines.length;
    } else {
      const text = `${lines.join("\n")}\n`;
      this.waiting.push({ text, lines: lines.length });
      this.waitingLength += text.length;
    }
    try {
      this.catchUp();
    } catch {
      // The run's next save tries again, and reports the cause.
    }
  }

  /** Throws if the disk does. */
  catchUp(): void {
    for (let [next] = this.waiting; next; [next] = this.waiting) {
      const path = this.path();
      const start = this.mayHaveHalfLine ? "\n" : "";
      this.mayHaveHalfLine = true;
      appendFileSync(path, start + next.text, { mode: PRIVATE });
      this.mayHaveHalfLine = false;
      this.waitingLength -= next.text.length;
      this.waiting.shift();
    }
  }
}
