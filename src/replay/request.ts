import { APIS } from "../apis";
import type { Api } from "../apis/api";
import { declaresFunctions, geminiApi } from "../apis/gemini/api";
import { copyKeepingDigits } from "../apis/rawJson";
import { definitionsOf } from "../apis/reply";
import { withoutKeys } from "../apis/withoutKeys";
import { isObject, type JsonObject, listOf, valueAt } from "../core/json";
import { findTool } from "../core/names";
import type { ToolDefinition } from "../core/types";
import { usualModelOf } from "../formats/envelope";
import type { Exchange } from "../formats/exchange";
import { roleOf } from "../formats/messages";

/** A request that holds all that the model saw, and can be sent as it is. */
export interface WholeRequest {
  api: Api;
  body: JsonObject;
  /** It offered tools that the provider runs itself, which were taken out. */
  hadHostedTools: boolean;
}

export interface Change {
  model?: string;
  /** They replace the definitions of the same name. */
  tools?: readonly ToolDefinition[];
}

/** What is kept of a record that has the request's fields among the log's own. */
const USUAL_FIELDS =
  /^(model|messages|input|system|instructions|tools|tool_choice|parallel_tool_calls|temperature|top_[pk]|\w+_penalty|response_format|chat_template_kwargs|seed|stop(_sequences)?|stream|store|max_\w*tokens|reasoning(_effort)?|think(ing)?|options|contents|system_?instruction|(tool|generation)_?config)$/i;

const REPLY_FIELDS = /^(responses|outputs?|result|reply|completion|choices)$|response$/i;
const HOSTED_FIELDS = /^(mcp_servers|web_search_options|plugins)$/;
const FUNCTION_TYPES: readonly unknown[] = [undefined, null, "function", "custom", "namespace"];

/** Undefined for another API's request, for one without tools, and where a server holds a part of it. */
export function wholeRequestOf(
  logged: JsonObject,
  reply?: Pick<Exchange, "replyParts">,
): WholeRequest | undefined {
  const api = APIS.find(({ isRequest }) => isRequest(logged, reply?.replyParts));
  if (!api || logged.previous_response_id || logged.conversation || logged.background)
    return undefined;
  const keys = Object.keys(logged);
  // `stream` is a parameter too, unless it holds the reply's events.
  const holdsStream = typeof (logged.stream ?? false) !== "boolean";
  const isMixed = holdsStream || keys.some((key) => REPLY_FIELDS.test(key));
  const isKept = (key: string): boolean =>
    isMixed ? USUAL_FIELDS.test(key) : !HOSTED_FIELDS.test(key);
  const offered = listOf(logged.tools);
  const tools = offered.filter((tool) =>
    api === geminiApi ? declaresFunctions(tool) : FUNCTION_TYPES.includes(valueAt(tool, ["type"])),
  );
  return {
    api,
    body: {
      // Gemini's body does not name it.
      ...(api === geminiApi && { model: reply?.replyParts?.map(usualModelOf).find(Boolean) }),
      ...Object.fromEntries(Object.entries(withoutKeys(logged)).filter(([key]) => isKept(key))),
      tools,
      ...(holdsStream && { stream: true }),
    },
    hadHostedTools: tools.length < offered.length || keys.some((key) => HOSTED_FIELDS.test(key)),
  };
}

/** The request that the model answered with the message at this position of a later one. */
export function cutBack(later: WholeRequest, message: number): WholeRequest | undefined {
  const { api, body } = later;
  const history = listOf(body[api.history]).slice(0, message);
  const end = history.findLastIndex((item) => roleOf(item) !== "model") + 1;
  return end > 0
    ? { ...later, body: { ...body, [api.history]: history.slice(0, end) } }
    : undefined;
}

export function changedBody(
  { api, body }: WholeRequest,
  { model, tools = [] }: Change,
): JsonObject {
  const changed = copyKeepingDigits(body);
  if (model !== undefined) changed.model = model;
  for (const { definition, site } of definitionsOf(api.format, changed)) {
    const tool = definition.inputSchema && findTool(tools, definition);
    const holder = valueAt(changed, [...site.path, ...definition.schemaAt.slice(0, -1)]);
    if (!tool || !isObject(holder)) continue;
    holder.description = tool.description;
    holder[String(definition.schemaAt.at(-1))] = tool.inputSchema;
  }
  return changed;
}
