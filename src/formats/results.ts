import { isObject, type JsonObject, nonEmpty, parseJson, valueAt } from "../core/json";
import { contentText, valueText } from "./content";

export const RESULTS = ["succeeded", "failed", "answered"] as const;

/** What became of a call. `answered`: its tool's result does not say whether it succeeded. */
export type Result = (typeof RESULTS)[number];

/** What a tool gave back. */
export interface ToolOutput {
  is: "result";
  /** Of the call. */
  id: string | undefined;
  result: Result;
  text: string;
  /** Its format has no mark for a failure, and only its text shows one. */
  isInferred?: boolean;
  /** It is marked as failed since the user stopped the tool, which says nothing of the call. */
  isStopped?: boolean;
}

/** The result that a block of content is, in Anthropic's, the AI SDK's, OpenTelemetry's, Bedrock's or Gemini's form. */
export function resultInBlock(block: JsonObject): ToolOutput | undefined {
  const { type, toolResult, functionResponse = block.function_response } = block;
  if (type === "tool_result")
    return marked(block.tool_use_id, block.is_error === true, contentText(block.content));
  if (type === "tool-result") {
    const { type: kind, value = block.result } = isObject(block.output) ? block.output : {};
    const isError = block.isError === true || /^error|denied/.test(String(kind));
    return marked(block.toolCallId, isError, (kind === "content" ? contentText : valueText)(value));
  }
  if (type === "tool_call_response")
    return unmarked(block.id, valueText(block.response ?? block.result));
  if (isObject(toolResult)) {
    const { toolUseId, status, content } = toolResult;
    const text = contentText(content);
    return status ? marked(toolUseId, status === "error", text) : unmarked(toolUseId, text);
  }
  if (!isObject(functionResponse)) return undefined;
  const { id, response } = functionResponse;
  const error = valueAt(response, ["error"]);
  return error
    ? marked(id, true, valueText(error))
    : unmarked(id, valueText(valueAt(response, ["output"]) ?? response));
}

export function marked(id: unknown, isError: boolean, text: string): ToolOutput {
  return { is: "result", id: nonEmpty(id), result: isError ? "failed" : "succeeded", text };
}

/** OpenAI's APIs have no mark for a failure. A text may call itself one, but few show success. */
export function unmarked(id: unknown, text: string): ToolOutput {
  const exitCode = EXIT_CODE.exec(text)?.[1];
  if (exitCode === "0") return marked(id, false, text);
  if (!exitCode && !opensAsError(text.trimStart()))
    return { is: "result", id: nonEmpty(id), result: "answered", text };
  return { is: "result", id: nonEmpty(id), result: "failed", text, isInferred: true };
}

/** As Codex heads a command's output. */
const EXIT_CODE = /^(?:.*\n){0,2}(?:Process exited with code|Exit code:) (-?\d+)/;

const ERROR_OPENINGS = [
  /^(?:(?:\w+\.)*[A-Z]\w*)?(?:Error|Exception): /,
  // In other letter cases, more lines are as likely a log that was read, or a search's matches.
  /^error:.*\s*$/i,
  /^Traceback \(most recent call last\):/,
  // FastMCP's, LangGraph's and the OpenAI Agents SDK's words for a tool that threw.
  /^(?:Error (?:executing|calling|invoking)|An error occurred while running the) tool\b/,
  // Python prints an MCP result with the flag as its last field.
  /^(?:CallToolResult\(|_?meta=|content=\[).*\bisError=True\)?\s*$/s,
];

function opensAsError(text: string): boolean {
  if (!text.startsWith("{")) return ERROR_OPENINGS.some((opening) => opening.test(text));
  const value = /"(?:error|isError)"\s*:/.test(text) ? parseJson(text) : undefined;
  if (!isObject(value)) return false;
  const { error, isError } = value;
  // A number under that key is a measurement.
  const isSet =
    error && typeof error === "object"
      ? Object.keys(error).length > 0
      : error === true || nonEmpty(error);
  return Boolean(isSet) || isError === true;
}
