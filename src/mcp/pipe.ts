import type { Writable } from "node:stream";
import { MAX_ARGUMENT_BYTES } from "../core/limits";
import { NEWLINE } from "../io/lines";

export const MAX_MESSAGE_BYTES = MAX_ARGUMENT_BYTES;

/** A line with its newline. What is not `whole` is part of a line past the limit, or of one that never ended. */
export interface Piece {
  bytes: Buffer;
  whole: boolean;
}

/** Cuts a stream into lines. Unlike `lineBatches`, it drops nothing: a long line comes in parts. */
export async function* piecesOf(
  chunks: AsyncIterable<Buffer>,
  limit = MAX_MESSAGE_BYTES,
): AsyncGenerator<Piece> {
  let held: Buffer[] = [];
  let length = 0;
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline + 1;
      held.push(chunk.subarray(start, end));
      length += end - start;
      start = end;
      const fits = length <= limit;
      if (newline < 0 && fits) continue;
      const bytes = Buffer.concat(held);
      held = [];
      if (newline >= 0) length = 0;
      yield { bytes, whole: fits };
    }
  }
  if (held.length > 0) yield { bytes: Buffer.concat(held), whole: false };
}

/** Writes at its reader's pace, and keeps a line of our own out of the middle of another. */
export class LineWriter {
  private inLine = false;
  private readonly waiting: (() => void)[] = [];

  constructor(private readonly stream: Writable) {}

  /** Passes on the next bytes of the stream. */
  pass(bytes: Buffer): Promise<void> {
    const written = this.write(bytes);
    this.inLine = bytes.at(-1) !== NEWLINE;
    if (!this.inLine) for (const insert of this.waiting.splice(0)) insert();
    return written;
  }

  /** Adds a whole line, as soon as no other is under way. */
  insert(line: Buffer): Promise<void> {
    if (!this.inLine) return this.write(line);
    return new Promise((resolve) => this.waiting.push(() => resolve(this.write(line))));
  }

  /** A write that fails is the stream's to report. */
  private write(bytes: Buffer): Promise<void> {
    return new Promise((resolve) => this.stream.write(bytes, () => resolve()));
  }
}
