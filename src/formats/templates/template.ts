import type { TextCursor } from "./cursor";

/** UTF-16 offsets in the text. */
export type Span = [start: number, end: number];

export interface TextCall {
  /** As written, without the template's own wrapping. It may be a tool that was not offered. */
  name: string;
  /** JSON text. Where the template holds JSON, it is that text, even if it needs repairs. */
  arguments: string;
  span: Span;
  nameSpan: Span;
  /** Set where `arguments` is a slice of the text. */
  argumentsSpan?: Span;
  /** Otherwise, where each top-level field's value is written. */
  fieldSpans?: ReadonlyMap<string, Span>;
}

export interface OfferedTools {
  names: readonly string[];
  /** Also answers for a mangled name that resolves. */
  schemaFor(name: string): object | undefined;
}

/** How one family of models writes calls. Each pattern is a RegExp's source, with no group. */
export interface Template {
  /** How a call begins. No later text may undo a match, and `UNFINISHED` matches its prefixes. */
  begins?: string;
  /** The tags around calls. Models drop and double them, so they are read apart from the calls. */
  opener?: string;
  closer?: string;
  /** Undefined if the text at the cursor is not this template's. */
  read(cursor: TextCursor, context: TemplateContext): TemplateMatch | undefined;
}

export interface TemplateContext {
  tools: OfferedTools;
  /** An opener comes just before, so what follows was meant as a call. */
  opened: boolean;
}

/** What stands between the cursor's old place and its new one. */
export type TemplateMatch =
  { is: "calls"; calls: TextCall[] } | { is: "failed"; name: string | undefined } | { is: "prose" };

export const NAME = String.raw`[\w.:/-]{1,128}`;

/** A line's start or a tag's end. Only there is text with no markup of its own taken for a call. */
export const AT_START = String.raw`(?<=(?:^|[\n>\]])[ \t]{0,8})`;

export function failed(name?: string): TemplateMatch {
  return { is: "failed", name };
}

export function isOffered(name: string, tools: OfferedTools): boolean {
  return tools.names.includes(name) || tools.schemaFor(name) !== undefined;
}
