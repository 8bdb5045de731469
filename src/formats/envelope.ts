import { isObject, type JsonObject, nonEmpty, parseJson } from "../core/json";

// What logs wrap around requests and responses.

const CONVERSATION_KEYS = new Set(["messages", "input", "contents", "prompt"]);
export const RESPONSE_KEYS = new Set(["response", "responses", "output", "outputs", "stream"]);

/** Settings, schemas, tools' results and calls that were already run: nothing in them is a call. */
const SKIPPED_KEYS = new Set([
  "tool_choice",
  "toolChoice",
  "response_format",
  "schema",
  "usage",
  "logprobs",
  "instructions",
  "structuredContent",
  "automaticFunctionCallingHistory",
  "automatic_function_calling_history",
]);

/** Proxies keep bodies as strings, and training sets their definitions. */
const ENCODED_KEYS = new Set([
  "tools",
  "body",
  "request",
  "response",
  "request_body",
  "response_body",
]);

/** What to scan for the value of `key`, where no format says otherwise. */
export function defaultUnwrap(key: string, value: unknown): unknown {
  if (SKIPPED_KEYS.has(key)) return undefined;
  return typeof value === "string" && ENCODED_KEYS.has(key) ? decodeBody(value) : value;
}

/** A stream may begin with comments, as OpenRouter's do, or with an event's id. */
export const STREAM_START = /^\s*(?:(?::|id:|retry:)[^\n]*\n\s*)*(?:data|event):/;

export function decodeBody(body: string): object | undefined {
  if (STREAM_START.test(body)) {
    return body
      .split("\n")
      .flatMap((line) => (line.startsWith("data:") && parseJson(line.slice(5))) || []);
  }
  const parsed = /^\s*[[{]/.test(body) ? parseJson(body) : undefined;
  return typeof parsed === "object" && parsed !== null ? parsed : undefined;
}

/** A field that some exports hold as JSON, and others as the text of it. */
export function decoded(value: unknown): unknown {
  return typeof value === "string" ? decodeBody(value) : value;
}

/** An object with both is a record of its own, wherever it sits. */
export function isExchange(value: object): boolean {
  return "request" in value && ("response" in value || "stream" in value);
}

export function isConversation(key: string, value: unknown): value is unknown[] {
  return CONVERSATION_KEYS.has(key) && Array.isArray(value);
}

/** A request with no list of messages: its prompt is one string, or the log left it out. */
export function isPlainRequest(node: JsonObject, key: string): boolean {
  if (key === "request" && Array.isArray(node.tools)) return true;
  const hasPrompt = typeof node.input === "string" || typeof node.contents === "string";
  return hasPrompt && (key === "request" || Array.isArray(node.tools));
}

const REQUEST_TEXT = /"(?:messages|input|contents)"\s*:\s*\[/;

/** Whether `value` is a request, or an envelope a few levels around one. */
export function holdsRequest(value: unknown, levels = 3): boolean {
  if (typeof value === "string") return value.startsWith("{") && REQUEST_TEXT.test(value);
  if (!isObject(value) || levels === 0) return false;
  return Object.entries(value).some(
    ([key, child]) =>
      key === "request" || isConversation(key, child) || holdsRequest(child, levels - 1),
  );
}

const ERROR_KEYS = new Set(["error", "type", "request_id"]);
const ERROR_TEXT = /^\s*\{[^{]*"error"\s*:\s*["{]/;

/** Whether a record is an API's error, or has one as its response. A program's own errors have more keys. */
export function holdsError(value: unknown): boolean {
  if (typeof value === "string") return ERROR_TEXT.test(value);
  if (!isObject(value)) return false;
  if (value.error && Object.keys(value).every((key) => ERROR_KEYS.has(key))) return true;
  return holdsError(value.response ?? value.response_body ?? value.body);
}

export function usualModelOf(node: JsonObject): string | undefined {
  return nonEmpty(node.model) ?? nonEmpty(node.modelId) ?? nonEmpty(node.modelVersion);
}

/** What a log calls the request that a line belongs to. */
export function requestIdOf(node: JsonObject): string | undefined {
  const id = node.request_id ?? node.requestId ?? node.req_id ?? node.reqId;
  return typeof id === "number" ? String(id) : nonEmpty(id);
}
