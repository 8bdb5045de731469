import { MAX_LINE_BYTES } from "./text";

export const NEWLINE = 0x0a;

export interface Line {
  /** In bytes from the start of the stream. */
  offset: number;
  /** Without its newline. */
  length: number;
  /** Undefined for a line past the limit, which is not kept. */
  bytes: Buffer | undefined;
  /** False for a last line that has no newline. */
  ended: boolean;
}

/** The lines that end in each chunk. Unlike `readline`, this bounds a line and keeps byte offsets. */
export async function* lineBatches(
  chunks: AsyncIterable<Buffer>,
  limit = MAX_LINE_BYTES,
): AsyncGenerator<Line[]> {
  let offset = 0;
  let length = 0;
  let parts: Buffer[] = [];
  const hold = (bytes: Buffer): void => {
    length += bytes.length;
    if (length > limit) parts = [];
    else parts.push(bytes);
  };
  const release = (ended: boolean): Line => {
    const bytes = parts.length > 1 ? Buffer.concat(parts) : parts[0];
    const line = { offset, length, bytes, ended };
    offset += length + 1;
    length = 0;
    parts = [];
    return line;
  };

  for await (const chunk of chunks) {
    const lines: Line[] = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      hold(chunk.subarray(start, end));
      lines.push(release(true));
      start = end + 1;
    }
    hold(chunk.subarray(start));
    yield lines;
  }
  if (length > 0) yield [release(false)];
}
