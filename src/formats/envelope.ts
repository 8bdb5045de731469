import { isObject, type JsonObject, nonEmpty, parseJson, valueAt } from "../core/json";
import { errorWordsIn, roleOf, type Words } from "./messages";
import { dataOfEvents } from "./serverSentEvents";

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
  if (typeof value !== "string" || !ENCODED_KEYS.has(key)) return value;
  const body = decodeBody(value);
  return !body && key.startsWith("response") && REPLY_WITH_CALL.test(value) ? LOST_EVENT : body;
}

const REPLY_WITH_CALL = /^\s*\{.*?"(?:tool_calls|tool_use|function_call|functionCall)"/s;

/** A stream may begin with comments, as OpenRouter's do, or with an event's id. */
export const STREAM_START = /^\s*(?:(?::|id:|retry:)[^\r\n]*[\r\n]\s*)*(?:data|event):/;

/** Stands for a reply, or an event of its stream, that is damaged or cut off. */
export const LOST_EVENT = Object.freeze({});

export function decodeBody(body: string): object | undefined {
  if (STREAM_START.test(body)) {
    // A logger that drops blank lines makes one event of many.
    return dataOfEvents(body.trimStart()).flatMap((data) => parseJson(data) ?? eventsOnLines(data));
  }
  const parsed = /^\s*[[{]/.test(body) ? parseJson(body) : undefined;
  if (typeof parsed === "object" && parsed !== null) return parsed;
  // Ollama's stream has a chunk on each line.
  return /^\{"model":.*"done":.*\n\s*\S/.test(body) ? eventsOnLines(body) : undefined;
}

/** A word, such as `[DONE]`, is no event. */
function eventsOnLines(text: string): unknown[] {
  return text
    .split("\n")
    .flatMap((line) => parseJson(line) ?? (/[{}]/.test(line) ? LOST_EVENT : []));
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
  return Array.isArray(value) && (CONVERSATION_KEYS.has(key) || isTranscript(key, value));
}

/** A list of messages under a key that no API has is a whole conversation, and was no request. */
export function isTranscript(key: string, list: readonly unknown[]): boolean {
  if (CONVERSATION_KEYS.has(key) || RESPONSE_KEYS.has(key)) return false;
  const first = roleOf(list[0]);
  return (first === "system" || first === "user") && list.some((item) => roleOf(item) === "model");
}

/** A request with no list of messages: its prompt is one string, or the log left it out. */
export function isPlainRequest(node: JsonObject, key: string): boolean {
  if (key === "request" && Array.isArray(node.tools)) return true;
  const hasPrompt = typeof node.input === "string" || typeof node.contents === "string";
  return hasPrompt && (key === "request" || Array.isArray(node.tools));
}

/** Such a prompt, as the one message that it stands for. Alone, it may be an embedding's or a tool's input. */
export function promptIn(request: JsonObject = {}): JsonObject[] | undefined {
  const content = nonEmpty(request.input) ?? nonEmpty(request.contents);
  const isForModel = [
    "tools",
    "instructions",
    "previous_response_id",
    "store",
    "stream",
    "config",
  ].some((key) => key in request);
  return content && isForModel ? [{ role: "user", content }] : undefined;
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
const MAY_HOLD_ERROR = /"error"\s*:\s*["{]|"type"\s*:\s*"error"/;
const BODY_KEYS = ["response", "response_body", "body", "stream", "chunk"];

/** Of an event of a stream, or a router's whole reply. */
export function isError(event: unknown): boolean {
  if (!isObject(event)) return false;
  const error = event.error || valueAt(event, ["response", "error"]);
  // Go writes an error that is not set with all its fields empty.
  const isSet = isObject(error) ? Object.values(error).some(Boolean) : Boolean(error);
  return isSet || event.type === "error";
}

/** The API's error that a record is, or has as its response. A program's own errors have more keys. */
export function errorIn(value: unknown): Words | undefined {
  if (typeof value === "string") {
    if (ERROR_TEXT.test(value)) return errorOf(parseJson(value) ?? value);
    return MAY_HOLD_ERROR.test(value) ? errorIn(decodeBody(value)) : undefined;
  }
  if (Array.isArray(value)) return value.filter(isApiError).map(errorOf).at(-1);
  if (!isObject(value)) return undefined;
  if (isApiError(value)) return errorOf(value);
  const { request, error, content } = value;
  const body =
    BODY_KEYS.map((key) => value[key]).find((part) => part != null && typeof part !== "boolean") ??
    // As an HTTP archive has it.
    (valueAt(content, ["mimeType"]) === undefined ? request && error : valueAt(content, ["text"]));
  const status = value.status ?? value.status_code ?? value.statusCode;
  if (typeof status !== "number" || status < 400 || status > 599) return errorIn(body);
  return body === undefined ? undefined : { ...errorOf(decoded(body) ?? body), status };
}

/** An error's own body, a reply that has failed, or the event that says so. */
function isApiError(value: unknown): boolean {
  if (!isObject(value) || !isError(value)) return false;
  const { type, error, status } = value;
  const isEvent = type === "response.failed" || (type === "error" && "sequence_number" in value);
  if (isEvent || "choices" in value || (status === "failed" && "output" in value)) return true;
  return Boolean(error) && Object.keys(value).every((key) => ERROR_KEYS.has(key));
}

function errorOf(body: unknown): Words {
  return { is: "error", text: errorWordsIn(body) ?? "" };
}

export function usualModelOf(node: JsonObject): string | undefined {
  return nonEmpty(node.model) ?? nonEmpty(node.modelId) ?? nonEmpty(node.modelVersion);
}

/** What a log calls the request that a line belongs to. */
export function requestIdOf(node: JsonObject): string | undefined {
  const id = node.request_id ?? node.requestId ?? node.req_id ?? node.reqId;
  return typeof id === "number" ? String(id) : nonEmpty(id);
}
