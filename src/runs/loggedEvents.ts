import { stripVTControlCharacters } from "node:util";
import { isObject, parseJson } from "../core/json";
import { nestsTooDeep } from "../json/nesting";
import { bareEvent, type EventLine, readEventLine } from "./eventLine";

const DETAIL = /\btool_input_(?:repaired|invalid):/;

/** The events in a line of a log, however a logger has wrapped them: in a prefix, quotes or JSON. */
export function loggedEvents(text: string): EventLine[] {
  const line = stripVTControlCharacters(text).trim();
  const start = line.search(/[{[]\s*["{]/);
  const json = start < 0 ? "" : line.slice(start);
  const inJson = json && !nestsTooDeep(json) ? parseJson(json) : undefined;
  const at = line.search(DETAIL);
  if (inJson !== undefined && (at < 0 || at > start)) return eventsWithin(inJson);
  return at < 0 ? [] : [bareEvent(unquoted(line.slice(0, at), line.slice(at)))];
}

/** A logger may repeat its message under a second key, so only the first key with events counts. */
function eventsWithin(value: unknown): EventLine[] {
  if (typeof value === "string") {
    return value.includes("_input_") ? value.split("\n").flatMap(loggedEvents) : [];
  }
  if (Array.isArray(value)) return value.flatMap(eventsWithin);
  if (!isObject(value)) return [];
  const event = readEventLine(value);
  if (event) return [event];
  // A worker's other events, such as a tool's output, only quote a detail line.
  if (
    [value.type, value.kind].some((label) => typeof label === "string" && /^worker:/.test(label))
  ) {
    return [];
  }
  for (const child of Object.values(value)) {
    const events = eventsWithin(child);
    if (events.length > 0) return events;
  }
  return [];
}

/** In `msg="… fields=path" pid=7`, the detail line ends with its quotes. */
function unquoted(prefix: string, rest: string): string {
  const quote = ['"', "'"].find((mark) => prefix.split(mark).length % 2 === 0);
  return quote ? (rest.split(quote, 1)[0] ?? rest) : rest;
}
