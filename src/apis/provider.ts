import { jsonSchemaOf } from "../core/schema/source";
import type { ToolCall, ToolDefinition } from "../core/types";

export interface ToolResult {
  id?: string;
  name: string;
  /** The text for the model: the tool's output, or why there is none. */
  content: string;
  isError: boolean;
  /** It refuses a call that was only written as text, so there is no call for it to answer. */
  toText?: true;
}

/** Translates to and from one API, in types that its SDK accepts. */
export interface Provider<Definition, Result> {
  definitions(tools: readonly ToolDefinition[]): Definition[];
  /** The calls of a reply, or of the list of a streamed reply's events. */
  calls(reply: object): ToolCall[];
  result(result: ToolResult): Result;
}

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export type ObjectSchema = { type: "object"; [keyword: string]: unknown };

/** Every API wants `type: "object"` at the root, which a schema may leave implied. */
export function objectSchema(tool: ToolDefinition): {
  type: "object";
  [keyword: string]: Json;
} {
  return { ...jsonSchemaOf(tool), type: "object" };
}

export function bearer(key: string | undefined): Record<string, string> {
  return key ? { authorization: `Bearer ${key}` } : {};
}
