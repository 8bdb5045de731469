import { exceedsBytes } from "../core/limits";
import { unrotatedName } from "../io/logName";
import { MAX_DOCUMENT_BYTES, MAX_LINE_BYTES, overLimit } from "../io/text";
import { type ParsedRecord, parseRecord, unreadRecord } from "./parse";

/** A file's text as records: JSON Lines, a saved event stream, or one or more JSON documents. */
export function* splitRecords(path: string, text: string): Generator<ParsedRecord> {
  if (isLineFormat(path, text)) {
    let line = 0;
    for (let start = 0; start < text.length; line++) {
      const end = lineEnd(text, start);
      const parsed = parseLine(text.slice(start, end), line, path);
      if (parsed) yield parsed;
      start = end + 1;
    }
    return;
  }
  if (exceedsBytes(text, MAX_DOCUMENT_BYTES)) return yield tooLarge(0, MAX_DOCUMENT_BYTES);
  const whole = parseRecord(text);
  // `jq .` prints JSON Lines as indented documents, one after another.
  const documents = whole.error ? text.split(/(?<=\n[}\]]\r?\n)(?=\s*[{[]\r?\n)/) : [];
  if (documents.length < 2) {
    yield whole;
  } else {
    let line = 0;
    for (const document of documents) {
      yield parseRecord(document, line);
      line += document.split("\n").length - 1;
    }
  }
}

const STREAM_FIELD = /^(?:event|id|retry)?:/;
const STREAM_DATA = /^data:/;
const SNIFFED_LINES = 40;

/** Whether a file that starts with `head` can be read a line at a time, with the same result. */
export function canStream(path: string, head: string, goesOn: boolean): boolean {
  // A first line longer than the head is a minified document only if the name says so.
  const longLine = goesOn && head.split("\n", 3).length < 3;
  return longLine ? !/\.(json|traj|har)$/i.test(unrotatedName(path)) : isLineFormat(path, head);
}

/** Decides by the first lines, so `head` need not be the whole text. */
function isLineFormat(path: string, head: string): boolean {
  const lines: string[] = [];
  for (let start = 0; start < head.length && lines.length < SNIFFED_LINES; ) {
    const end = lineEnd(head, start);
    const line = head.slice(start, end).trim();
    if (line !== "") lines.push(line);
    start = end + 1;
  }
  const [first = ""] = lines;
  if (/\.(jsonl|ndjson|log)$/i.test(unrotatedName(path))) return first !== "{" && first !== "[";
  if (lines.length < 2) return STREAM_DATA.test(first);
  const isRecord = (line: string): boolean =>
    STREAM_DATA.test(line) ||
    (line.startsWith("{") && line.endsWith("}") && !parseRecord(line).error);
  if (!/^[{[/]/.test(first) || /^\[\w.*\}$/.test(first)) {
    return lines.some((line) => isRecord(line) || isRecord(withoutPrefix(line).trim()));
  }
  // The first line may be a record that was cut off, but not the opening of a document.
  const [, second = ""] = lines;
  return isRecord(first)
    ? second.startsWith("{")
    : first.startsWith("{") && !/[[{,:]$/.test(first) && isRecord(second);
}

/** Undefined for a line that holds no record: blank, a comment, a stream's framing, or a logger's prose. */
export function parseLine(text: string, line: number, path = ".jsonl"): ParsedRecord | undefined {
  if (exceedsBytes(text, MAX_LINE_BYTES)) return tooLarge(line, MAX_LINE_BYTES);
  if (text.startsWith("{")) return parseRecord(text, line);
  // Spaces in place of the prefix keep the columns true.
  const data = text.replace(STREAM_DATA, "     ");
  if (STREAM_FIELD.test(text) || /^\s*(\[DONE\]\s*)?$|^\s*\/\//.test(data)) return undefined;
  if (
    data === text &&
    !/\{\s*"|"\s*:/.test(text) &&
    !/\.(jsonl?|ndjson)$/i.test(unrotatedName(path))
  )
    return undefined;
  const whole = parseRecord(data, line);
  const bare = whole.error && parseRecord(withoutPrefix(text), line);
  if (!bare || bare.error) return { ...whole, isEvent: data !== text };
  if (bare.record) bare.record.prefix = text.slice(0, text.indexOf("{"));
  return bare;
}

/** Blanks what a logger writes before a record, such as a time and a level. */
function withoutPrefix(line: string): string {
  return line.replace(/^[^{"]{1,200}(?=\{")/, (prefix) => " ".repeat(prefix.length));
}

/** An editor's buffer has not come through a reader that counts its bytes. */
function tooLarge(line: number, limit: number): ParsedRecord {
  return unreadRecord(line, overLimit(limit));
}

function lineEnd(text: string, start: number): number {
  const end = text.indexOf("\n", start);
  return end < 0 ? text.length : end;
}
