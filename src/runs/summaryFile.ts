import { replaceFile } from "../io/replaceFile";
import { prettyJson } from "../json/print";

/** A throttled write waits for one change to each this many bytes, so a small file is always current. */
const BYTES_PER_CHANGE = 4096;

export type WriteMode = "now" | "throttled";

/**
 * A JSON file that is replaced whole. Throttled, a larger file is written less often, so all the
 * bytes written stay in proportion to the changes.
 */
export class SummaryFile {
  private changes = 0;
  private size = 0;

  constructor(
    private readonly path: () => string,
    private readonly content: () => object,
  ) {}

  get isBehind(): boolean {
    return this.changes > 0;
  }

  /** The length that it had when it was last written. */
  get length(): number {
    return this.size;
  }

  change(): void {
    this.changes++;
  }

  /** Throws if the disk does, and stays behind. A failed try counts towards the throttle. */
  write(mode: WriteMode): void {
    if (!this.isBehind || (mode === "throttled" && this.changes * BYTES_PER_CHANGE < this.size))
      return;
    const text = prettyJson(this.content());
    [this.changes, this.size] = [1, text.length];
    replaceFile(this.path(), text, PRIVATE);
    this.changes = 0;
  }
}

export const PRIVATE = 0o600;
