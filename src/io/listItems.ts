import { isCloser, isOpener, QUOTE } from "../core/jsonText";
import { NEWLINE } from "./lines";

export interface Item {
  /** Undefined past the limit. */
  bytes: Buffer | undefined;
  /** Where it starts, counted from 0. The column is in UTF-16 units. */
  line: number;
  column: number;
}

const [BACKSLASH, COMMA, SPACE] = [0x5c, 0x2c, 0x20];

/**
 * Cuts a JSON list into its items without parsing it, and gives those that end in each chunk. What is
 * wrong with the text ends up in an item, which then does not parse.
 */
export async function* itemBatches(
  chunks: AsyncIterable<Buffer>,
  limit: number,
): AsyncGenerator<Item[]> {
  let [depth, line, column] = [0, 0, 0];
  let [inString, isEscaped] = [false, false];
  let open: { parts: Buffer[]; length: number; line: number; column: number } | undefined;
  const hold = (bytes: Buffer): void => {
    if (!open) return;
    open.length += bytes.length;
    if (open.length <= limit) open.parts.push(bytes);
  };
  const release = (): Item[] => {
    const item = open;
    open = undefined;
    return item
      ? [{ ...item, bytes: item.length <= limit ? Buffer.concat(item.parts) : undefined }]
      : [];
  };

  for await (const chunk of chunks) {
    const items: Item[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] ?? 0;
      if (inString) {
        inString = isEscaped || byte !== QUOTE;
        isEscaped = !isEscaped && byte === BACKSLASH;
      } else if (depth === 1 && (byte === COMMA || isCloser(byte))) {
        hold(chunk.subarray(start, at));
        items.push(...release());
        if (byte !== COMMA) depth--;
      } else if (byte > SPACE) {
        const isOfItem = depth > 0 || (byte < 0x80 && !isOpener(byte));
        if (isOfItem && !open) [open, start] = [{ parts: [], length: 0, line, column }, at];
        inString = byte === QUOTE;
        depth += Number(isOpener(byte)) - Number(isCloser(byte));
      }
      if (byte === NEWLINE) [line, column] = [line + 1, 0];
      // Of a character's bytes only the first counts, and twice if there are four. A byte-order mark does not.
      else if (byte < 0x80 || (byte >= 0xc0 && depth > 0)) column += byte >= 0xf0 ? 2 : 1;
    }
    hold(chunk.subarray(start));
    yield items;
  }
  const last = release();
  // The list was cut off between two items.
  yield depth === 1 ? [...last, { bytes: Buffer.from("["), line, column }] : last;
}
