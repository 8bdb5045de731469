import { isObject, type JsonObject, type Path, valueAt } from "../../core/json";
import { decodeBody } from "../../formats/envelope";
import type { JsonRecord } from "../../json/record";
import { readTime } from "../../runs/runFile";

/** Where logs, APIs and tracing tools say when something began. The earlier wins. */
const TIME_PATHS = [
  ["timestamp"],
  ["@timestamp"],
  ["ts"],
  ["time"],
  ["info", "time", "created"],
  ["startTime"],
  ["start_time"],
  ["startTimeUnixNano"],
  ["timeUnixNano"],
  ["startedDateTime"],
  ["createdAt"],
  ["created_at"],
  ["createTime"],
  ["created"],
];

/** Servers send `created: 0`, and a HAR entry's `time` is how long it took. */
const EARLIEST = Date.UTC(2015, 0);
const LATEST = Date.UTC(2100, 0);

export interface RecordPlace {
  record: JsonRecord;
  path: Path;
}

/** When a call or a message was made, in milliseconds: the time nearest to it in its record, if that has one. */
export function timeOf({ record, path }: RecordPlace): number | undefined {
  let time = plausible(readTime(record.prefix?.match(DATE)?.[0]?.replace(",", ".")));
  let node = record.value;
  for (const key of path) {
    // A body in a string has been parsed once already, so it is opened again only for want of a time.
    if (typeof node === "string") node = time === undefined ? decodeBody(node) : undefined;
    if (isObject(node)) time = timeIn(node) ?? time;
    node = valueAt(node, [key]);
  }
  // An event of a run, or a streamed chunk, is itself where the call is.
  return time ?? (isObject(node) ? timeIn(node) : undefined);
}

const DATE = /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)?/;

export function timeIn(node: JsonObject): number | undefined {
  // Langfuse exports times in UTC, and does not say so.
  if (node.type === "GENERATION" && / [\d:.]+$/.test(String(node.start_time)))
    return plausible(readTime(`${node.start_time}Z`));
  for (const path of TIME_PATHS) {
    const time = plausible(millisecondsOf(valueAt(node, path)));
    if (time !== undefined) return time;
  }
  return undefined;
}

function millisecondsOf(value: unknown): number | undefined {
  if (value === undefined) return undefined;
  const number = Number(value);
  if (number > 1e17) return Math.floor(number / 1e6);
  return number > 1e14 ? Math.floor(number / 1e3) : readTime(value);
}

function plausible(time: number | undefined): number | undefined {
  return time !== undefined && time > EARLIEST && time < LATEST ? time : undefined;
}
