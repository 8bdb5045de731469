import { captured, type TextCursor, type TextSlice } from "./cursor";
import { failed, type Span, type TemplateMatch, type TextCall } from "./template";

const OPENS = /[{["']/y;
const STRUCTURE = /[{}[\]"'<]/g;
const IN_STRING = { '"': /\\.|"/gs, "'": /\\.|'/gs };
const SPARE_CLOSER = /[}\]]/y;

/** Reads the JSON that follows a call's `header`, then the tag that must end the call, if any. */
export function readJsonArguments(
  cursor: TextCursor,
  header: RegExpExecArray,
  end?: RegExp,
  name: TextSlice = captured(header),
): TemplateMatch {
  const span = skipJson(cursor);
  if (!span) return failed(name.text);
  cursor.takeAll(SPARE_CLOSER);
  span[1] = cursor.at;
  if (end && !cursor.take(end)) return failed(name.text);
  return { is: "calls", calls: [jsonCall(cursor, header.index, name, span)] };
}

export function jsonCall(cursor: TextCursor, start: number, name: TextSlice, json: Span): TextCall {
  return {
    name: name.text,
    arguments: cursor.text.slice(...json),
    span: [start, cursor.at],
    nameSpan: name.span,
    argumentsSpan: json,
  };
}

/**
 * Moves past one object, list or string. It only pairs brackets and quotes, since whether the
 * inside is JSON, or can be repaired, is the judge's to say.
 */
export function skipJson(cursor: TextCursor): Span | undefined {
  if (!cursor.sees(OPENS)) return undefined;
  const start = cursor.next();
  return skipBrackets(cursor, STRUCTURE) ? [start, cursor.at] : undefined;
}

/** Moves past the bracket or quote that pairs with the next. `marks` finds those that count. */
export function skipBrackets(cursor: TextCursor, marks: RegExp): boolean {
  let depth = 0;
  do {
    const mark = cursor.find(marks)?.[0];
    if (mark === undefined) return false;
    if (mark === "<") {
      // Outside a string, this is the template's next tag.
      cursor.at--;
      return false;
    }
    if (mark === '"' || mark === "'") {
      if (!skipString(cursor, mark)) return false;
    } else {
      depth += "([{".includes(mark) ? 1 : -1;
    }
  } while (depth > 0);
  return true;
}

/** From just after the opening quote to just after the closing one. */
export function skipString(cursor: TextCursor, quote: '"' | "'"): boolean {
  for (;;) {
    const mark = cursor.find(IN_STRING[quote]);
    if (!mark || mark[0] === quote) return mark !== undefined;
  }
}
