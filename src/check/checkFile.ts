import { lineBatches, NEWLINE } from "../io/lines";
import { itemBatches } from "../io/listItems";
import { CHUNK_BYTES } from "../io/logFile";
import { unrotatedName } from "../io/logName";
import { causeOf, codeOf, isForeseen, UserError } from "../io/problem";
import {
  decode,
  MAX_DOCUMENT_BYTES,
  MAX_FIXTURE_BYTES,
  MAX_LINE_BYTES,
  MIB,
  overLimit,
} from "../io/text";
import { parseRecord } from "../json/parse";
import { canStream, parseLine } from "../json/split";
import { FileContext } from "../project/fileContext";
import { isFixture } from "../project/fixtureName";
import type { Project } from "../project/project";
import { openSource, type Source } from "../project/sources";
import { type Checked, faultFinding, skipped } from "./call";
import { checkText, unreadable } from "./checkText";
import { fixtureBatches } from "./fixtures/fixture";
import type { Ledger } from "./logs/ledger";
import { LogReader, problemsOfContext } from "./logs/logReader";

/** A longer list of records is read an item at a time. */
const LONG_LIST_BYTES = 8 * MIB;

/** Checks a file of any size, a batch at a time. A log's calls go to `ledger`. A file that cannot be read gives a problem. */
export async function* checkFile(
  project: Project,
  source: Source,
  ledger: Ledger,
  onBytes?: (count: number) => void,
): AsyncGenerator<Checked> {
  const { path, discovery } = source;
  if (source.skip) return yield { calls: [], findings: [skipped(source.skip)] };
  let chunks: AsyncIterator<Buffer> | undefined;
  try {
    const opened = await openSource(source);
    chunks = opened.chunks;
    let head = await readUpTo(chunks, CHUNK_BYTES);
    const isList = !isFixture(path) && /^\s*\[\s*\{/.test(head.toString("utf8", 0, 1000));
    if (isList) head = Buffer.concat([head, await readUpTo(chunks, LONG_LIST_BYTES)]);
    const all = followedBy(head, chunks, onBytes);
    const reader = (): LogReader =>
      new LogReader(new FileContext(project, path), discovery, ledger);
    if (isList && head.length > LONG_LIST_BYTES && !hasListOnEachLine(head))
      return yield* checkItems(all, reader());
    if (!isFixture(path) && canStream(path, head.toString(), head.length >= CHUNK_BYTES))
      return yield* checkLines(all, reader());

    const limit = isFixture(path) ? MAX_FIXTURE_BYTES : MAX_DOCUMENT_BYTES;
    const bytes = opened.size > limit ? undefined : await readUpTo(all, limit + 1);
    if (!bytes || bytes.length > limit) throw new UserError(overLimit(limit));
    if (!isFixture(path)) return yield checkText(project, path, decode(bytes), discovery, ledger);
    const context = new FileContext(project, path);
    yield* fixtureBatches(decode(bytes), context);
    yield { calls: [], findings: problemsOfContext(context) };
  } catch (error) {
    if (!isForeseen(error)) {
      yield { calls: [], findings: [faultFinding(error)] };
    } else if (discovery === "named" || isFixture(path) || !mayBeAnything(path, error)) {
      yield unreadable(causeOf(error));
    } else {
      yield { calls: [], findings: [skipped(causeOf(error))] };
    }
  } finally {
    await chunks?.return?.();
  }
}

function hasListOnEachLine(head: Buffer): boolean {
  const end = head.indexOf(NEWLINE);
  return end > 0 && /^\s*\[\s*\{/.test(head.toString("utf8", end, end + 100));
}

/** A file that was only come across, and is no JSON by its name or no UTF-8, may be no log at all. */
function mayBeAnything(path: string, error: unknown): boolean {
  return (
    /\.(txt|log)$/i.test(unrotatedName(path)) ||
    codeOf(error) === "ERR_ENCODING_INVALID_ENCODED_DATA"
  );
}

async function* checkLines(
  chunks: AsyncIterable<Buffer>,
  reader: LogReader,
): AsyncGenerator<Checked> {
  let line = 0;
  for await (const lines of lineBatches(chunks)) {
    for (const { bytes } of lines) {
      const text = textOf(bytes, line, reader);
      const parsed = text !== undefined && parseLine(text, line, reader.path);
      if (parsed) reader.add(parsed, text);
      line++;
    }
    yield reader.take();
  }
  yield reader.finish();
}

async function* checkItems(
  chunks: AsyncIterable<Buffer>,
  reader: LogReader,
): AsyncGenerator<Checked> {
  for await (const items of itemBatches(chunks, MAX_LINE_BYTES)) {
    for (const { bytes, line, column } of items) {
      const text = textOf(bytes, line, reader);
      if (text === undefined) continue;
      const parsed = parseRecord(text, line);
      if (parsed.record && !parsed.error) parsed.record.firstColumn = column;
      reader.add(parsed, text);
    }
    yield reader.take();
  }
  yield reader.finish();
}

/** Tells the reader where there is none. */
function textOf(bytes: Buffer | undefined, line: number, reader: LogReader): string | undefined {
  try {
    if (bytes) return decode(bytes);
    reader.skipLine(line, overLimit(MAX_LINE_BYTES));
  } catch (error) {
    reader.skipLine(line, causeOf(error));
  }
  return undefined;
}

/** Stops at the first chunk that reaches `count` bytes. */
async function readUpTo(chunks: AsyncIterator<Buffer>, count: number): Promise<Buffer> {
  const read: Buffer[] = [];
  for (let length = 0; length < count; ) {
    const next = await chunks.next();
    if (next.done) break;
    read.push(next.value);
    length += next.value.length;
  }
  return Buffer.concat(read);
}

async function* followedBy(
  head: Buffer,
  rest: AsyncIterator<Buffer>,
  onBytes?: (count: number) => void,
): AsyncGenerator<Buffer> {
  for (let next: IteratorResult<Buffer> = { value: head }; !next.done; next = await rest.next()) {
    onBytes?.(next.value.length);
    yield next.value;
  }
}
