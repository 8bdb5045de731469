import type { LineFile } from "./lineFile";

/** While the disk fails, lines wait up to this length. */
const MAX_WAITING_LENGTH = 2 ** 24;

/** Appends to a run's file of events at once or, if the disk fails, as soon as it can. */
export class EventWriter {
  /** How many lines were dropped. */
  lost = 0;
  private readonly waiting: string[] = [];
  private waitingLength = 0;

  constructor(private readonly file: LineFile) {}

  get unwritten(): number {
    return this.waiting.length;
  }

  get isBehind(): boolean {
    return this.waiting.length > 0;
  }

  add(line: string): void {
    if (this.waitingLength > MAX_WAITING_LENGTH) {
      this.lost++;
    } else {
      this.waiting.push(line);
      this.waitingLength += line.length;
    }
    try {
      this.write();
    } catch {
      // The run's next save tries again, and reports the cause.
    }
  }

  /** Throws if the disk does. */
  write(): void {
    for (let [line] = this.waiting; line !== undefined; [line] = this.waiting) {
      this.file.append([line]);
      this.waitingLength -= line.length;
      this.waiting.shift();
    }
  }
}
