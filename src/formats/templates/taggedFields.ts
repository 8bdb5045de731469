import { captured, type TextCursor, token } from "./cursor";
import { callOfFields, type Fields } from "./fields";
import { failed, type OfferedTools, type Span, type TemplateMatch } from "./template";
import { type Expected, expectedField, expectedInput, markedJson, typedJson } from "./typedValue";

/** The tags of a template that writes each field between two of them, with nothing escaped. */
export interface Tags {
  callOpen: string;
  callClose: string;
  /** Captures the field's name. */
  fieldOpen: string;
  /** What must come between `fieldOpen` and the value. */
  valueOpen?: string;
  fieldClose: string;
  /** Any tag inside a value that a `fieldClose` could belong to. */
  nestedOpen: string;
  /** Undoes the escapes of a field's name, where the template has any. */
  decodeKey?(written: string): string;
  /** The template puts a line break on each side of a value. */
  wrapsInLines?: boolean;
  /** Whether the opening tag says that the value is a string, if it says. */
  isString?(tag: string): boolean | undefined;
}

const SECTION_CLOSE = /<\/[^<>\n]{0,24}calls?>|<\|close\|>(?:tools|message)<\|sep\|>/y;
const SECTION_OPEN = /<(?:\w{1,20}:)?tool_call>/y;

/** Reads the fields of calls in one such template. */
export class TaggedFields {
  private readonly callOpen: RegExp;
  private readonly callClose: RegExp;
  private readonly fieldOpen: RegExp;
  private readonly valueOpen: RegExp | undefined;
  private readonly fieldClose: RegExp;
  private readonly anyTag: RegExp;

  constructor(private readonly tags: Tags) {
    this.callOpen = token(tags.callOpen);
    this.callClose = token(tags.callClose);
    this.fieldOpen = token(tags.fieldOpen);
    this.valueOpen = tags.valueOpen === undefined ? undefined : token(tags.valueOpen);
    this.fieldClose = token(tags.fieldClose);
    this.anyTag = new RegExp(
      `(?<fieldClose>${tags.fieldClose})|(?<callClose>${tags.callClose})|(?<nested>${tags.nestedOpen})|${tags.callOpen}`,
      "g",
    );
  }

  /** Reads from the end of `header`, which captured the name, to the end of the call. */
  read(cursor: TextCursor, header: RegExpExecArray, tools: OfferedTools): TemplateMatch {
    const name = captured(header);
    const input = expectedInput(name.text, tools);
    const fields: Fields = new Map();
    skipRepeat(cursor, this.callOpen, header[0]);
    while (!header[0].endsWith("/>") && !cursor.take(this.callClose)) {
      const tag = cursor.take(this.fieldOpen);
      if (!tag || (this.valueOpen && !cursor.take(this.valueOpen))) return failed(name.text);
      skipRepeat(cursor, this.fieldOpen, tag[0]);
      const key = this.keyOf(tag);
      const written = this.readValue(cursor, input, (other) => other === key || fields.has(other));
      if (!written || fields.has(key)) return failed(name.text);
      const span = this.tags.wrapsInLines ? withoutLineBreaks(cursor.text, written) : written;
      const raw = cursor.text.slice(...span);
      const isString = this.tags.isString?.(tag[0]);
      const json =
        isString === undefined
          ? typedJson(raw, expectedField(input, key))
          : markedJson(raw, isString);
      fields.set(key, { json, span });
    }
    return { is: "calls", calls: [callOfFields(name, fields, [header.index, cursor.at])] };
  }

  /** A value may hold the template's own tags, so a tag ends it only where the call can go on. */
  private readValue(
    cursor: TextCursor,
    input: Expected,
    isSent: (key: string) => boolean,
  ): Span | undefined {
    const start = cursor.at;
    let depth = 0;
    let holdsTags = false;
    let holdsCall = false;
    for (let tag = cursor.find(this.anyTag); tag; tag = cursor.find(this.anyTag)) {
      const { fieldClose, callClose, nested } = tag.groups ?? {};
      const value: Span = [start, tag.index];
      if (fieldClose) {
        if (depth === 0 && this.closesValue(cursor, holdsTags)) return value;
        // The tag that seemed to open a nested field was only a mention.
        if (depth > 0 && !holdsCall && cursor.peek(() => this.endsCall(cursor))) return value;
        depth = Math.max(0, depth - 1);
      } else if (callClose) {
        if (!holdsTags && this.peekFrom(cursor, tag, () => this.endsCall(cursor))) {
          return this.unclosed(cursor, value);
        }
      } else if (nested) {
        const next = this.peekFrom(cursor, tag, () => cursor.take(this.fieldOpen));
        const key = next && this.keyOf(next);
        const role = key === undefined || isSent(key) ? "undeclared" : roleOf(key, input);
        // Taken as text, a required field would be missing. An optional one could be either.
        if (role === "required" && !holdsTags) return this.unclosed(cursor, value);
        if (role !== "undeclared") return undefined;
        depth++;
      } else {
        holdsCall ||= cursor.sees(this.fieldOpen);
      }
      holdsTags = true;
    }
    return undefined;
  }

  private closesValue(cursor: TextCursor, holdsTags: boolean): boolean {
    const { at } = cursor;
    if (!holdsTags) cursor.take(this.fieldClose);
    if (cursor.sees(this.fieldOpen) || cursor.sees(this.callClose)) return true;
    cursor.at = at;
    return false;
  }

  /** Whether the call's closing tag comes next, and then the end or another call. */
  private endsCall(cursor: TextCursor): boolean {
    if (!cursor.take(this.callClose)) return false;
    if (cursor.take(SECTION_CLOSE)) cursor.take(SECTION_CLOSE);
    return cursor.atEnd() || cursor.sees(SECTION_OPEN) || cursor.sees(this.callOpen);
  }

  /** With no closing tag, white space at the end could be the value's or the layout's. */
  private unclosed(cursor: TextCursor, value: Span): Span | undefined {
    cursor.at = value[1];
    const last = cursor.text.charAt(value[1] - 1);
    return (this.tags.wrapsInLines ? last === "\n" : /\S/.test(last)) ? value : undefined;
  }

  private keyOf(tag: RegExpExecArray): string {
    const { text } = captured(tag);
    return this.tags.decodeKey?.(text) ?? text;
  }

  private peekFrom<T>(cursor: TextCursor, tag: RegExpExecArray, read: () => T): T {
    return cursor.peek(() => {
      cursor.at = tag.index;
      return read();
    });
  }
}

/** A doubled tag is neither a second call nor the start of a value. */
function skipRepeat(cursor: TextCursor, pattern: RegExp, tag: string): void {
  if (!tag.endsWith("/>") && cursor.peek(() => cursor.take(pattern)?.[0]) === tag) {
    cursor.take(pattern);
  }
}

function roleOf(key: string, input: Expected): "required" | "optional" | "undeclared" {
  const declared = input.flatMap(({ branches }) => branches.map(({ byName }) => byName.get(key)));
  if (!declared.some(Boolean)) return "undeclared";
  return declared.every((property) => property?.required) ? "required" : "optional";
}

function withoutLineBreaks(text: string, [start, end]: Span): Span {
  const lineBreak = text.startsWith("\r\n", start) ? "\r\n" : "\n";
  const from = text.startsWith(lineBreak, start) ? start + lineBreak.length : start;
  return [from, Math.max(from, text.endsWith(lineBreak, end) ? end - lineBreak.length : end)];
}
