import { type FileHandle, open } from "node:fs/promises";
import { basename } from "node:path";
import { inBatches } from "../io/batches";
import { lineBlocks } from "../io/lines";
import { causeOf, isMissing, type Problem } from "../io/problem";
import { decode, LONE_RETURNS, MAX_LINE_BYTES, MIB, overLimit } from "../io/text";
import { EventIndex } from "./eventIndex";
import type { EventGroup, EventPlace } from "./eventStore";

export interface ReadOptions {
  signal?: AbortSignal;
  /** Called with the number of bytes just read. */
  onBytes?(count: number): void;
}

export const EVENTS_FILE = "events.jsonl";

const SAMPLE_BYTES = 256;
// glibc puts a large buffer 16 bytes into a page, and AMD's Zen 3 fills one there six times slower.
const SHIFT = 48;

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
    const { index } = this;
    for await (const block of lineBlocks(chunksFrom(file, start, onBytes))) {
      if (signal?.aborted) return;
      const offset = start + block.offset;
      if (block.is === "lines") {
        index.addLines(block.bytes, offset);
      } else if (block.is === "too-long") {
        index.report(overLimit(MAX_LINE_BYTES));
        if (block.ended) index.line++;
      } else if (block.bytes.includes("}\r{")) {
        index.report(LONE_RETURNS);
      }
      // A last line that cannot be read is still being written.
      else if (index.addLine(block.bytes, offset)) {
        return;
      }
      this.openLine = block.is === "tail" || (block.is === "too-long" && !block.ended);
      this.offset = offset + (block.is === "too-long" ? block.length : block.bytes.length);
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

/** Reads the next chunk while the caller works on this one, up to the size that the file has now. */
async function* chunksFrom(
  file: FileHandle,
  start: number,
  onBytes: ReadOptions["onBytes"],
): AsyncGenerator<Buffer> {
  const { size } = await file.stat();
  // Two buffers in turn: fresh memory for each chunk would cost more than reading it.
  const buffers = [0, 1].map(() =>
    Buffer.allocUnsafe(SHIFT + Math.max(0, Math.min(4 * MIB, size - start))).subarray(SHIFT),
  );
  const chunkAt = (position: number): Promise<Buffer> => {
    const buffer = buffers.reverse()[0] as Buffer;
    const chunk = fill(file, position, buffer.subarray(0, Math.max(0, size - position)));
    // Awaited below, unless the caller stops early.
    chunk.catch(() => undefined);
    return chunk;
  };
  let position = start;
  for (let next = chunkAt(position); ; ) {
    const chunk = await next;
    if (chunk.length === 0) return;
    position += chunk.length;
    next = chunkAt(position);
    onBytes?.(chunk.length);
    yield chunk;
  }
}

function bytesAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  return fill(file, position, Buffer.allocUnsafe(length));
}

async function fill(file: FileHandle, position: number, buffer: Buffer): Promise<Buffer> {
  const { bytesRead } = await file.read(buffer, 0, buffer.length, position);
  return buffer.subarray(0, bytesRead);
}
