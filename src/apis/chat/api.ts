import { isObject, type JsonObject, listOf, valueAt } from "../../core/json";
import type { Api, Received, Summary } from "../api";
import { conversationIn, type Dialect, type HistoryFormat } from "../conversation";
import { SERVER_SENT_EVENTS } from "../framing";
import {
  bearer,
  type ObjectSchema,
  objectSchema,
  type Provider,
  type ToolResult,
} from "../provider";
import type { Reply } from "../reply";
import { chatFormat } from "./read";
import { chatHistory } from "./stored";
import { endingOfChoice } from "./stream";
import {
  type ChatTurn,
  chatTurn,
  choiceOf,
  idOf,
  isMessage,
  messageOf,
  namesRole,
  rewriteTail,
  rewriteWhole,
} from "./write";

type ToolMessage = { role: "tool"; tool_call_id: string; content: string };
type ChatAnswer = ToolMessage | { role: "user"; content: string };

const dialect: Dialect<ChatTurn, ChatAnswer> = {
  format: chatFormat,
  blocksOf(reply) {
    // It may also be a chunk of Ollama's own API, or a bare message.
    const { message: inner = reply } = "choices" in reply ? choiceOf(reply) : reply;
    const { tool_calls: calls, ...message } = isObject(inner) ? inner : {};
    return [Object.assign(message, { role: "assistant", done: reply.done }), ...listOf(calls)];
  },
  needsIds: true,
  turn: chatTurn,
  answers: (results, notices) => [
    ...results.map(result),
    ...notices.map((content) => ({ role: "user" as const, content })),
  ],
};

/** OpenAI Chat Completions, and the APIs that copy it: DeepSeek, GLM, Qwen, MiniMax, Ollama. */
export const openaiChat: Provider<
  {
    type: "function";
    function: { name: string; description?: string; parameters: ObjectSchema; strict?: true };
  },
  ToolMessage
> &
  HistoryFormat<ChatTurn, ChatAnswer> = {
  definitions: (tools) =>
    tools.map((tool) => ({
      type: "function",
      function: {
        name: tool.name,
        description: tool.description,
        parameters: objectSchema(tool),
        ...(tool.strict && { strict: true }),
      },
    })),
  result,
  ...conversationIn(dialect),
};

function result({ id = "", content }: ToolResult): ToolMessage {
  return { role: "tool", tool_call_id: id, content };
}

export const chatApi: Api = {
  ...dialect,
  path: /\/chat\/completions$/,
  framing: { ...SERVER_SENT_EVENTS, lastFrame: "data: [DONE]\n\n" },
  pathUnder: (base) => `${base}/chat/completions`,
  headers: bearer,
  isRequest: ({ messages, tools }) =>
    Array.isArray(messages) && listOf(tools).some((tool) => valueAt(tool, ["function"])),
  history: "messages",
  stored: chatHistory,
  keepAlive({ passed = {}, held = passed }, request) {
    const { id, object, created, model } = held;
    const chunk = (...choices: object[]): JsonObject => ({ id, object, created, model, choices });
    if (choiceOf(passed).delta) return chunk({ index: 0, delta: {}, finish_reason: null });
    // The first delta has to name the role. Only a client that asks for usage expects no choice.
    return valueAt(request, ["stream_options", "include_usage"]) ? chunk() : undefined;
  },
  flowOf(event) {
    const choice = choiceOf(event);
    const { content, tool_calls: calls, function_call: legacy } = messageOf(choice);
    if (listOf(calls).length > 0 || legacy) return "call";
    if (choice.finish_reason || event.error) return "ending";
    return typeof content === "string" && content !== "" ? { text: content } : "now";
  },
  emptyReply: (id, model) => ({
    id,
    object: "chat.completion",
    created: Math.floor(Date.now() / 1000),
    model,
    choices: [{ index: 0, message: { role: "assistant", content: null }, finish_reason: "stop" }],
  }),
  closingEvents(events, empty) {
    const { id, created, model } = events.findLast((event) => choiceOf(event).delta) ?? empty;
    const choices = [{ index: 0, delta: {}, finish_reason: "stop" }];
    return [{ id, object: "chat.completion.chunk", created, model, choices }];
  },
  summarize,
  idOf,
  blockFor: ({ id, name }, text, { index: _index, ...block }) => ({
    ...block,
    id,
    type: "function",
    function: { ...(block.function as object), name, arguments: text },
  }),
  rewriteWhole,
  rewriteTail,
};

function summarize({ blocks }: Reply, { events, text, isOver }: Received): Summary {
  const isWhole = text !== undefined;
  const callBlocks = blocks.filter((block) => !isMessage(block));
  const last = events.findLast((event) => isWhole || event.error || choiceOf(event).finish_reason);
  const { finish_reason, native_finish_reason } = choiceOf(last ?? {});
  // Some servers give no reason, and only say that they are done.
  const unsaid = isOver
    ? { finish_reason: callBlocks.length > 0 ? "tool_calls" : "stop" }
    : undefined;
  const stop = last?.error ? undefined : last ? { finish_reason, native_finish_reason } : unsaid;
  const hasOwnForm = (event: JsonObject): boolean => {
    const choice = choiceOf(event);
    const isOther =
      listOf(event.choices).length > 1 || choice.index || messageOf(choice).function_call;
    return Boolean(isOther) || (isWhole && !choice.message);
  };
  const hasTextArguments = (block: JsonObject): boolean =>
    typeof valueAt(block, ["function", "arguments"]) === "string";
  return {
    callBlocks,
    otherCalls: [],
    stop,
    ending: endingOfChoice(stop ?? {}),
    canRewrite: !events.some(hasOwnForm) && callBlocks.every(idOf),
    canRetry: !blocks.some((block) => isSigned(block) || Array.isArray(block.content)),
    isIrregular:
      !callBlocks.every((block) => block.id && hasTextArguments(block)) ||
      (callBlocks.length > 0 && (!last || (!isWhole && !events.some(namesRole)))),
  };
}

/** As routers pass on Anthropic's, Gemini's and OpenAI's reasoning. */
function isSigned({
  reasoning_details: details,
  thinking_blocks: blocks,
  extra_content: extra,
}: JsonObject): boolean {
  if (!details && !blocks && !extra) return false;
  return /"(thought_)?signature":"[^"]|"reasoning\.encrypted"/.test(
    JSON.stringify([details, blocks, extra]),
  );
}
