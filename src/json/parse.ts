import { type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { cut, parseJson } from "../core/json";
import { LONE_RETURNS } from "../io/text";
import { nestsTooDeep, TOO_DEEP } from "./nesting";
import { JsonRecord, lineRange, type Range } from "./record";

export interface ParsedRecord {
  /** After an error, as much as could be read. */
  record: JsonRecord | undefined;
  error: TextError | undefined;
  /** It is the data of a stream's event. */
  isEvent?: boolean;
}

export interface TextError {
  range: Range;
  /** Words that follow a colon. */
  cause: string;
}

/** Parses JSON that may have comments and trailing commas. */
export function parseRecord(text: string, firstLine = 0): ParsedRecord {
  if (nestsTooDeep(text)) return unreadRecord(firstLine, TOO_DEEP);
  const value = parseJson(text);
  if (value !== undefined) {
    return { record: new JsonRecord(text, value, firstLine), error: undefined };
  }
  return parseLeniently(text, firstLine, "whole");
}

/** Parses the value that `text` starts with, whatever follows it. */
export function parseLeadingValue(text: string, firstLine: number): ParsedRecord {
  return parseLeniently(text, firstLine, "leading");
}

export function unreadRecord(line: number, cause: string): ParsedRecord {
  return { record: undefined, error: { range: lineRange(line), cause } };
}

/** Recovery builds a tree, which takes twenty times the text in memory. */
const MAX_LENIENT_LENGTH = 32 * 2 ** 20;

function parseLeniently(
  text: string,
  firstLine: number,
  extent: "whole" | "leading",
): ParsedRecord {
  if (text.length > MAX_LENIENT_LENGTH) return unreadRecord(firstLine, "it is not valid JSON");
  const errors = new FirstError();
  let tree: Node | undefined;
  try {
    tree = parseTree(text, errors, { allowTrailingComma: true });
  } catch {
    // Closers of the wrong kind can hide nesting from the depth test.
    return unreadRecord(firstLine, TOO_DEEP);
  }
  const record = new JsonRecord(text, tree && plainValue(tree), firstLine, tree);
  const [first] = errors;
  const beyond =
    tree && first && first.offset >= tree.offset + tree.length && text[first.offset] !== undefined;
  if (!first || (extent === "leading" && beyond)) return { record, error: undefined };
  const cause = describeError(text, first);
  const start = Math.min(first.offset, Math.max(0, text.trimEnd().length - 1));
  return {
    record: tree && record,
    error: { range: record.range(start, start + Math.max(1, first.length)), cause },
  };
}

function describeError(text: string, { error, offset, length }: ParseError): string {
  if (text.trim() === "") return "it is empty";
  const code = printParseErrorCode(error);
  if (code === "InvalidSymbol") {
    const symbol = cut(text.slice(offset, offset + length), 20);
    return `it is not valid JSON (${symbol} is no JSON value, and text needs straight double quotes)`;
  }
  if (code === "EndOfFileExpected" && text[offset - 1] === "\r") return LONE_RETURNS;
  const atEnd = offset + length >= text.trimEnd().length;
  const cutOff = atEnd && (length === 0 || code === "UnexpectedEndOfString");
  return `${cutOff ? "it is cut off" : "it is not valid JSON"} (${CAUSES[code] ?? code})`;
}

/** Later errors mostly follow from the first, and a file of junk has millions. */
class FirstError extends Array<ParseError> {
  override push(error: ParseError): number {
    return this.length > 0 ? this.length : super.push(error);
  }
}

const CAUSES: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  InvalidNumberFormat: "this is no JSON number",
  PropertyNameExpected: "a key in double quotes is missing",
  ValueExpected: "a value is missing",
  ColonExpected: "a colon is missing",
  CommaExpected: "a comma is missing",
  CloseBraceExpected: "a closing brace is missing",
  CloseBracketExpected: "a closing bracket is missing",
  EndOfFileExpected: "there is more text after the value",
  UnexpectedEndOfComment: "a comment is not closed",
  UnexpectedEndOfString: "a string is not closed",
  UnexpectedEndOfNumber: "a number is not complete",
  InvalidUnicode: "a \\u escape needs four hexadecimal digits",
  InvalidEscapeCharacter: "a backslash must be written twice",
  InvalidCharacter: "a string holds a raw control character",
};

/** Unlike the parser's own `getNodeValue`, this gives objects their usual prototype. */
function plainValue(node: Node): unknown {
  const children = node.children ?? [];
  if (node.type === "array") return children.map(plainValue);
  if (node.type !== "object") return node.value;
  return Object.fromEntries(
    children.flatMap(({ children: [key, value] = [] }) =>
      key && value ? [[key.value, plainValue(value)]] : [],
    ),
  );
}
