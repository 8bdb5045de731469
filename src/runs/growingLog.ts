import { type FileHandle, open } from "node:fs/promises";
import { inBatches } from "../io/batches";
import { lineBatches } from "../io/lines";
import { causeOf, isMissing, type Problem } from "../io/problem";
import { decode, LONE_RETURNS, MAX_LINE_BYTES, MIB, overLimit } from "../io/text";
import type { LinePlace } from "./eventGroup";

export interface ReadOptions {
  signal?: AbortSignal;
  /** Called with the number of bytes just read. */
  onBytes?(count: number): void;
}

/** What is kept of a file's lines. */
export interface LineIndex {
  /** Returns why the line could not be read, if it could not. One that has not `ended` may be only a part. */
  addLine(bytes: Buffer, at: LinePlace, ended: boolean): string | undefined;
}

const MAX_PROBLEMS = 100;
const SAMPLE_BYTES = 256;

/** A file of lines that may still be growing. Each read takes in only what was appended. */
export class GrowingLog<Index extends LineIndex> {
  index: Index;
  /** Everything before this byte is in the index. */
  private offset = 0;
  /** The line that the next byte belongs to. */
  private line = 1;
  /** The last line taken in had no newline yet. */
  private openLine = false;
  /** The file's identity and the bytes at both ends of what was read, to notice a replacement. */
  private sample = "";
  /** Since the file was last read from its start. */
  problems: Problem[] = [];

  /** `holds` names its lines in a message. */
  constructor(
    readonly path: string,
    private readonly holds: string,
    private readonly emptyIndex: () => Index,
  ) {
    this.index = emptyIndex();
  }

  /** Throws only when aborted. A later read goes on from there. */
  async read({ signal, onBytes }: ReadOptions = {}): Promise<void> {
    let file: FileHandle | undefined;
    try {
      file = await open(this.path);
      if (!(await this.continues(file))) this.reset();
      await this.readAppended(file, { signal, onBytes });
      this.sample = await this.sampleOf(file);
    } catch (error) {
      this.reset();
      if (!isMissing(error)) this.report(`Cannot read the ${this.holds}: ${causeOf(error)}.`);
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
        if (!bytes) {
          this.skip(overLimit(MAX_LINE_BYTES));
        } else if (!ended && bytes.includes("}\r{")) {
          this.skip(LONE_RETURNS);
        } else {
          const at = { line: this.line, offset: start + offset, length };
          const cause = this.index.addLine(bytes, at, ended);
          // A last line that cannot be read is still being written.
          if (cause && !ended) return;
          if (cause) this.skip(cause);
        }
        if (ended) this.line++;
        this.openLine = !ended;
        this.offset = start + offset + length + Number(ended);
      }
    }
  }

  private skip(cause: string): void {
    const { length } = this.problems;
    if (length < MAX_PROBLEMS) this.report(`This line was skipped: ${cause}.`);
    if (length === MAX_PROBLEMS) this.report("This line and later bad ones were skipped.");
  }

  private report(message: string): void {
    this.problems.push({ file: this.path, line: this.line, message });
  }

  private async continues(file: FileHandle): Promise<boolean> {
    if (this.offset === 0 || this.sample !== (await this.sampleOf(file))) return false;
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
    this.problems = [];
    this.offset = 0;
    this.line = 1;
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
