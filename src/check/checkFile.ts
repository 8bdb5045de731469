import { isUtf8 } from "node:buffer";
import { lineBatches } from "../io/lines";
import { CHUNK_BYTES } from "../io/logFile";
import { plainName } from "../io/logName";
import { causeOf, isForeseen, UserError } from "../io/problem";
import {
  decode,
  MAX_DOCUMENT_BYTES,
  MAX_FIXTURE_BYTES,
  MAX_LINE_BYTES,
  overLimit,
} from "../io/text";
import { canStream, parseLine } from "../json/split";
import { FileContext } from "../project/fileContext";
import { isFixture } from "../project/fixtureName";
import { KNOWN_FORMATS } from "../project/knownFormats";
import type { Project } from "../project/project";
import type { Source } from "../project/sources";
import { openSource } from "../project/sources";
import type { Checked } from "./call";
import { faultFinding, skipped } from "./call";
import { checkText, unreadable } from "./checkText";
import type { Ledger } from "./logs/ledger";
import { LogReader } from "./logs/logReader";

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
    const head = await readUpTo(chunks, CHUNK_BYTES);
    const all = followedBy(head, chunks, onBytes);
    if (!isFixture(path) && canStream(path, head.toString(), head.length >= CHUNK_BYTES)) {
      const context = new FileContext(project, path);
      return yield* checkLines(all, new LogReader(context, discovery, ledger));
    }

    const limit = isFixture(path) ? MAX_FIXTURE_BYTES : MAX_DOCUMENT_BYTES;
    const bytes = opened.size > limit ? undefined : await readUpTo(all, limit + 1);
    if (!bytes || bytes.length > limit) throw new UserError(overLimit(limit));
    // A file that was only come across may be anything, in any encoding.
    if (discovery === "found" && !isFixture(path) && !isUtf8(bytes) && !mayBeCalls(bytes)) return;
    yield checkText(project, path, decode(bytes), discovery, ledger);
  } catch (error) {
    if (!isForeseen(error)) {
      yield { calls: [], findings: [faultFinding(error)] };
    } else if (discovery === "named" || !/\.(txt|log)$/i.test(plainName(path))) {
      yield unreadable(causeOf(error));
    } else {
      yield { calls: [], findings: [skipped(causeOf(error))] };
    }
  } finally {
    await chunks?.return?.();
  }
}

async function* checkLines(
  chunks: AsyncIterable<Buffer>,
  reader: LogReader,
): AsyncGenerator<Checked> {
  let line = 0;
  for await (const lines of lineBatches(chunks)) {
    for (const { bytes } of lines) {
      if (bytes) readLine(bytes, line++, reader);
      else reader.skipLine(line++, overLimit(MAX_LINE_BYTES), true);
    }
    yield reader.take();
  }
  yield reader.finish();
}

function readLine(bytes: Buffer, line: number, reader: LogReader): void {
  let text: string;
  try {
    text = decode(bytes);
  } catch (error) {
    reader.skipLine(line, causeOf(error), mayBeCalls(bytes));
    return;
  }
  const parsed = parseLine(text, line, reader.path);
  if (parsed) reader.add(parsed, text);
}

/** The keys that mark a call are ASCII, whatever the encoding. */
function mayBeCalls(bytes: Buffer): boolean {
  return KNOWN_FORMATS.mayHoldCalls(bytes.toString("latin1").replaceAll("\0", ""));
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
