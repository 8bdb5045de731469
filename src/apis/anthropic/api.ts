import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../../core/json";
import { spanOf } from "../../core/jsonText";
import { endingOf } from "../../formats/endings";
import type { Api, Received, Summary } from "../api";
import { conversationIn, type Dialect, type HistoryFormat } from "../conversation";
import { SERVER_SENT_EVENTS } from "../framing";
import { type ObjectSchema, objectSchema, type Provider, type ToolResult } from "../provider";
import { RawJson } from "../rawJson";
import type { Reply } from "../reply";
import { anthropicFormat } from "./read";
import { anthropicHistory } from "./stored";
import {
  type AnthropicTurn,
  anthropicTurn,
  idOf,
  isCall,
  rewriteTail,
  rewriteWhole,
  textOf,
} from "./write";

type ToolResultBlock = {
  type: "tool_result";
  tool_use_id: string;
  content: string;
  is_error: boolean;
};
type AnthropicAnswer = {
  role: "user";
  content: (ToolResultBlock | { type: "text"; text: string })[];
};

const dialect: Dialect<AnthropicTurn, AnthropicAnswer> = {
  format: anthropicFormat,
  blocksOf: ({ content }) => listOf(content),
  turn: anthropicTurn,
  answers: (results, notices) => [
    {
      role: "user",
      content: [
        ...results.map(result),
        ...notices.map((text) => ({ type: "text" as const, text })),
      ],
    },
  ],
};

/** Anthropic's Messages API. */
export const anthropic: Provider<
  { name: string; description?: string; input_schema: ObjectSchema },
  ToolResultBlock
> &
  HistoryFormat<AnthropicTurn, AnthropicAnswer> = {
  definitions: (tools) =>
    tools.map((tool) => ({
      name: tool.name,
      description: tool.description,
      input_schema: objectSchema(tool),
    })),
  result,
  ...conversationIn(dialect),
};

function result({ id = "", content, isError }: ToolResult): ToolResultBlock {
  return { type: "tool_result", tool_use_id: id, content, is_error: isError };
}

export const anthropicApi: Api = {
  ...dialect,
  path: /\/messages$/,
  framing: SERVER_SENT_EVENTS,
  // Its clients add the version themselves, so its base URLs are given without one.
  pathUnder: (base) => `${base.replace(/\/v1$/, "")}/v1/messages`,
  headers: (key, { version = "2023-06-01", beta }) => ({
    "anthropic-version": version,
    ...(beta && { "anthropic-beta": beta }),
    ...(key && { "x-api-key": key }),
  }),
  isRequest: ({ messages, tools }) =>
    Array.isArray(messages) && listOf(tools).some((tool) => valueAt(tool, ["input_schema"])),
  history: "messages",
  stored: anthropicHistory,
  keepAlive: () => ({ type: "ping" }),
  flowOf({ type, content_block: block, delta, error }) {
    if (type === "ping") return "keep-alive";
    if (type === "message_delta") return "ending";
    if (type === "message_stop" || type === "error" || error) return "last";
    if (isCall(block)) return "call";
    const text = textOf(block ?? delta);
    return text ? { text } : valueAt(block, ["type"]) === "text" ? "opens" : "now";
  },
  emptyReply: (id, model) => ({
    ...{ id, type: "message", role: "assistant", model, content: [] },
    ...{ stop_reason: "end_turn", stop_sequence: null },
    usage: { input_tokens: 0, output_tokens: 0 },
  }),
  closingEvents(events, empty) {
    const { type, index } = events.findLast((event) => event.index !== undefined) ?? {};
    const hasBegun = events.some((event) => event.type === "message_start");
    return [
      ...(hasBegun ? [] : [{ type: "message_start", message: { ...empty, stop_reason: null } }]),
      ...(type && type !== "content_block_stop" ? [{ type: "content_block_stop", index }] : []),
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 0 } },
      { type: "message_stop" },
    ];
  },
  summarize,
  exactArguments: ({ text }, { blocks }) =>
    blocks.flatMap((block, at) =>
      text && isCall(block) ? text.slice(...spanOf(text, ["content", at, "input"])) : [],
    ),
  idOf,
  blockFor: ({ id, name }, text, block) => ({
    ...block,
    type: "tool_use",
    id,
    name,
    input: new RawJson(text),
  }),
  rewriteWhole,
  rewriteTail,
};

function summarize({ blocks }: Reply, { events, text }: Received): Summary {
  const [whole] = text === undefined ? [] : events;
  const last = events.findLast(({ type }) => type === "message_delta" || type === "error")?.delta;
  const stop: JsonObject | undefined = whole
    ? { stop_reason: whole.stop_reason }
    : isObject(last)
      ? last
      : undefined;
  const rest = blocks.filter((block) => !isCall(block));
  return {
    callBlocks: blocks.filter(isCall),
    otherCalls: rest.flatMap(({ type, id, name, input }) =>
      /tool_use$/.test(String(type))
        ? { id: nonEmpty(id), name: String(name), arguments: input }
        : [],
    ),
    stop,
    ending: endingOf(stop?.stop_reason),
    canRewrite: !whole || Array.isArray(whole.content),
    canRetry: rest.every(
      ({ type, signature }) => !signature && (type === "text" || type === "thinking"),
    ),
  };
}
