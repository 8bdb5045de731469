import { type FileHandle, open } from "node:fs/promises";
import { basename } from "node:path";
import { inBatches } from "../io/batches";
import { lineBatches } from "../io/lines";
import { causeOf, isMissing, type Problem } from "../io/problem";
import { decode, MIB } from "../io/text";
import type { EventGroup, EventPlace } from "./eventGroup";
import { EventIndex } from "./eventIndex";

export interface ReadOptions {
  signal?: AbortSignal;
  /** Called with the number of bytes just read. */
  onBytes?(count: number): void;
}

export const EVENTS_FILE = "events.jsonl";

const SAMPLE_BYTES = 256;

/** An events file that may still be growing. Each read takes in only what was appended. */
export class EventLog {
  private index: EventIndex;
  /** Everything before this byte is in the index. */
  private offset = 0;
  /** The last line taken in had no newline yet. */
  private openLine = false;
  /** The file's identity and the bytes at both ends of what was read, to notice a replacement. */
  private sample = "";
  private failure: string | undefined;

  constructor(readonly path: string) {
    this.index = this.emptyIndex();
  }

  get groups(): readonly EventGroup[] {
    return this.index.groups;
  }

  get problems(): Problem[] {
    const failed = this.failure
      ? [{ line: 1, message: `Cannot read the events: ${this.failure}.` }]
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

  /** The text of events' lines. Throws if the file can no longer be read. */
  async linesAt(places: readonly Pick<EventPlace, "offset" | "length">[]): Promise<string[]> {
    const file = await open(this.path);
    try {
      return await inBatches(places, async ({ offset, length }) =>
        decode(await bytesAt(file, offset, length)).trim(),
      );
    } finally {
      await file.close();
    }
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

  private emptyIndex(): EventIndex {
    return new EventIndex(basename(this.path) === EVENTS_FILE);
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
