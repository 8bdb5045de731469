import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../../core/json";
import { endingOf } from "../../formats/endings";
import type { Api, Received, Summary } from "../api";
import { chatApi } from "../chat/api";
import { chatHistory } from "../chat/stored";
import { isMessage } from "../chat/write";
import { JSON_LINES } from "../framing";
import { RawJson, textAt } from "../rawJson";
import type { Reply } from "../reply";
import { callsOf, chunkOf, rewriteTail, rewriteWhole } from "./write";

/** Ollama's own API. Its messages are those of Chat Completions, with parsed arguments and no need of ids. */
export const ollamaApi: Api = {
  format: chatApi.format,
  blocksOf: chatApi.blocksOf,
  turn: chatApi.turn,
  answers: (results, notices) => [
    ...results.map(({ id, name, content }) => ({
      ...{ role: "tool", tool_name: name, tool_call_id: id, content },
    })),
    ...notices.map((content) => ({ role: "user", content })),
  ],
  path: /\/api\/chat$/,
  pathUnder: (base) => `${base.replace(/\/(v1|api)$/, "")}/api/chat`,
  framing: JSON_LINES,
  streamsByDefault: true,
  headers: chatApi.headers,
  isRequest: (body, reply = []) =>
    chatApi.isRequest(body) &&
    (["options", "think", "keep_alive"].some((key) => key in body) ||
      reply.some(({ done }) => typeof done === "boolean") ||
      listOf(body.messages).some((message) =>
        isObject(valueAt(message, ["tool_calls", 0, "function", "arguments"])),
      )),
  history: "messages",
  stored: { ...chatHistory, hasTextArguments: false, mayOmit: true, maxIdLength: undefined },
  // Its Python client parses every line, a blank one too.
  keepAlive: ({ passed = {}, held = passed }) => chunkOf(held, {}),
  flowOf(chunk) {
    if (chunk.done || chunk.error) return "last";
    if (callsOf(chunk).length > 0) return "call";
    const text = nonEmpty(valueAt(chunk, ["message", "content"]));
    return text ? { text } : "now";
  },
  emptyReply: (_id, model) => ({
    ...chunkOf({ model, created_at: new Date().toISOString() }, {}),
    ...{ done: true, done_reason: "stop" },
  }),
  closingEvents: (_events, empty) => [empty],
  summarize,
  exactArguments: ({ callTexts = [] }) =>
    callTexts.flatMap((json) =>
      callsOf(JSON.parse(json)).map((_call, at) =>
        textAt(json, ["message", "tool_calls", at, "function", "arguments"]),
      ),
    ),
  idOf: ({ id }) => ({ id }),
  blockFor: ({ id, name }, text, block) => ({
    ...block,
    id,
    function: { name, arguments: new RawJson(text) },
  }),
  rewriteWhole,
  rewriteTail,
};

function summarize({ blocks }: Reply, { events }: Received): Summary {
  const last: JsonObject = events.at(-1) ?? {};
  const callBlocks = blocks.filter((block) => !isMessage(block));
  return {
    callBlocks,
    otherCalls: [],
    stop: last.done ? { done_reason: last.done_reason } : undefined,
    ending: endingOf(last.done_reason),
    canRewrite: events.every(({ message, error }) => error || isObject(message)),
    canRetry: true,
    isIrregular: !callBlocks.every((block) => isObject(valueAt(block, ["function", "arguments"]))),
  };
}
