import { type FileHandle, open } from "node:fs/promises";
import { inBatches } from "../io/batches";
import { lineBatches } from "../io/lines";
import { causeOf, isMissing, type Problem } from "../io/problem";
import { decode, MIB } from "../io/text";
import type { LinePlace } from "./eventGroup";

export interface ReadOptions {
  signal?: AbortSignal;
  /** Called with the number of bytes just read. */
  onBytes?(count: number): void;
}

/** What is kept of a file's lines. */
export interface LineIndex {
  readonly problems: { line: number; message: string }[];
  /** `bytes` is undefined past the limit. Returns false for a last line that is still being written. */
  addLine(bytes: Buffer | undefined, offset: number, ended: boolean): boolean;
}

const MAX_PROBLEMS = 100;

export function reportLine(problems: LineIndex["problems"], line: number, cause: string): void {
  if (problems.length < MAX_PROBLEMS) {
    problems.push({ line, message: `This line was skipped: ${cause}.` });
  } else if (problems.length === MAX_PROBLEMS) {
    problems.push({ line, message: "This line and later bad ones were skipped." });
  }
}

const SAMPLE_BYTES = 256;

/** A file of lines that may still be growing. Each read takes in only what was appended. */
export class GrowingLog<Index extends LineIndex> {
  index: Index;
  /** Everything before this byte is in the index. */
  private offset = 0;
  /** The last line taken in had no newline yet. */
  private openLine = false;
  /** The file's identity and the bytes at both ends of what was read, to notice a replacement. */
  private sample = "";
  private failure: string | undefined;

  /** `holds` names its lines in a message. */
  constructor(
    readonly path: string,
    private readonly holds: string,
    private readonly emptyIndex: () => Index,
  ) {
    this.index = emptyIndex();
  }

  get problems(): Problem[] {
    const failed = this.failure
      ? [{ line: 1, message: `Cannot read the ${this.holds}: ${this.failure}.` }]
      : [];
    return [...failed, ...this.index.problems].map((problem) => ({ file: this.path, ...problem }));
  }

  /** Throws only when aborted. A later read goes on from there. */
  async read({ signal, onBytes }: ReadOptions = {}): Promise<void> {
    let file: FileHandle | undefined;
    this.failure = undefined;
    try {
      file = await open(this.path);
      if (!(await this.continues(file))) this.reset();
      await this.readAppended(file, { signal, onBytes });
      this.sample = await this.sampleOf(file);
    } catch (error) {
      this.reset();
      if (!isMissing(error)) this.failure = causeOf(error);
    } finally {
      await file?.close();
    }
    signal?.throwIfAborted();
  }

  linesAt(places: readonly LineSpan[]): Promise<string[]> {
    return linesAt(this.path, places);
  }

  private async readAppended(file: FileHandle, { signal, onBytes }: ReadOptions): Promise<void> {
    const start = this.offset;
    for await (const lines of lineBatches(chunksFrom(file, start, onBytes))) {
      if (signal?.aborted) return;
      for (const { bytes, offset, length, ended } of lines) {
        if (!this.index.addLine(bytes, start + offset, ended)) return;
        this.openLine = !ended;
        this.offset = start + offset + length + Number(ended);
      }
    }
  }

  private async continues(file: FileHandle): Promise<boolean> {
    if (this.offset === 0) return true;
    if (this.sample !== (await this.sampleOf(file))) return false;
    return !this.openLine || /^[\r\n]?$/.test((await bytesAt(file, this.offset, 1)).toString());
  }

  private async sampleOf(file: FileHandle): Promise<string> {
    const length = Math.min(SAMPLE_BYTES, this.offset);
    const [{ ino }, head, tail] = await Promise.all([
      file.stat(),
      bytesAt(file, 0, length),
      bytesAt(file, this.offset - length, length),
    ]);
    return `${ino} ${head.toString("latin1")}${tail.toString("latin1")}`;
  }

  private reset(): void {
    this.index = this.emptyIndex();
    this.offset = 0;
    this.openLine = false;
  }
}

type LineSpan = Pick<LinePlace, "offset" | "length">;

/** The text of some lines. Throws if the file can no longer be read. */
export async function linesAt(path: string, places: readonly LineSpan[]): Promise<string[]> {
  const file = await open(path);
  try {
    return await inBatches(places, async ({ offset, length }) =>
      decode(await bytesAt(file, offset, length)).trim(),
    );
  } finally {
    await file.close();
  }
}

/** Reads up to the size that the file has now. */
async function* chunksFrom(
  file: FileHandle,
  start: number,
  onBytes: ReadOptions["onBytes"],
): AsyncGenerator<Buffer> {
  const { size } = await file.stat();
  for (let position = start; position < size; ) {
    const chunk = await bytesAt(file, position, Math.min(MIB, size - position));
    if (chunk.length === 0) return;
    position += chunk.length;
    onBytes?.(chunk.length);
    yield chunk;
  }
}

async function bytesAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}
