import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../../core/json";
import { textOfBlocks } from "../../formats/blocks";
import { endCalls } from "../../formats/endings";
import type { Format } from "../../formats/format";
import { callAt, definition, type Match, OPAQUE, schemaless } from "../../formats/format";
import { CALL_MARKUP } from "../../formats/templates/textCalls";
import { joinOllamaStream } from "../ollama/stream";
import { endingOfChoice, joinChatStream, REASONING_KEYS, wordsOf } from "./stream";

export const chatFormat: Format = {
  detect: new RegExp(`"tool_calls"|"function_call"|${CALL_MARKUP.source}`),
  read: [
    { on: ["function"], read: readFunction },
    {
      on: ["function_call"],
      read: readLegacyCall,
    },
    {
      on: ["type=custom"],
      read: ({ custom }, key) =>
        !isObject(custom) ? undefined : key === "tools" ? schemaless(custom.name) : OPAQUE,
    },
    {
      on: ["choices"],
      read({ choices, object }) {
        const streamed =
          object === "chat.completion.chunk" ||
          listOf(choices).some(
            (choice) => isObject(choice) && isObject(choice.delta) && !choice.message,
          );
        return streamed
          ? { is: "event", join: joinChatStream }
          : Array.isArray(choices)
            ? { is: "reply" }
            : undefined;
      },
    },
    {
      on: ["done"],
      // A whole reply of Ollama's own API is a stream of one chunk.
      read: ({ done, message }) =>
        typeof done === "boolean" && valueAt(message, ["role"]) === "assistant"
          ? { is: "event", join: joinOllamaStream }
          : undefined,
    },
    {
      on: ["finish_reason", "native_finish_reason", "done_reason"],
      read: readEnding,
    },
    {
      on: ["role"],
      read(message) {
        if (message.role === "tool" || message.role === "function") return OPAQUE;
        return message.role === "assistant" ? readText(message) : undefined;
      },
    },
  ],
};

function readText(message: JsonObject): Match | undefined {
  const { content, tool_calls: calls, function_call: legacy } = message;
  const hasCalls = listOf(calls).length > 0 || isObject(legacy);
  if (Array.isArray(content)) {
    // With any of these keys it is another API's message, which that API's reader takes.
    if ("stop_reason" in message || "stopReason" in message || "type" in message) return undefined;
    const text = textOfBlocks(content, ["content"], "finished");
    return { is: "text", text: { ...text, hasCalls: hasCalls || text.hasCalls } };
  }
  const key = REASONING_KEYS.find((name) => nonEmpty(message[name]));
  const words = wordsOf(message);
  if (!words.answer && !words.reasoning) return undefined;
  return {
    is: "text",
    text: {
      ...words,
      answerAt: ["content"],
      reasoningAt: key === undefined ? undefined : [key],
      hasCalls,
      ending: "finished",
    },
  };
}

function readEnding(choice: JsonObject): Match | undefined {
  const ending = endingOfChoice(choice);
  if (ending === "finished" && !isObject(choice.message)) return undefined;
  const last = listOf(valueAt(choice, ["message", "tool_calls"])).at(-1);
  const endsInFreeText = isObject(last) && last.type === "custom";
  const announcesCall = choice.finish_reason === "tool_calls";
  const isEmpty =
    isObject(choice.message) && !last && !choice.message.function_call && !readText(choice.message);
  return {
    is: "reply",
    ending,
    announcesCall,
    text: isEmpty
      ? { answer: "", reasoning: "", hasCalls: false, announcesCall, ending }
      : undefined,
    end: endsInFreeText ? undefined : (calls) => endCalls(calls, ending),
  };
}

function readFunction(node: JsonObject, key: string): Match | undefined {
  const inner = node.function;
  if (!isObject(inner)) return undefined;
  // With neither `arguments` nor `parameters`, only its place or its id tells a call from a definition.
  const isCall =
    "arguments" in inner ||
    key === "tool_calls" ||
    (node.type === "function" && "id" in node && key !== "tools" && !("parameters" in inner));
  const match = isCall
    ? callAt(node.id, node, ["function", "name"], ["function", "arguments"])
    : undefined;
  // Workflow files have such steps too, so it counts only once its tool is defined.
  const isBare =
    !("id" in node || "type" in node) &&
    !/call|^$/i.test(key) &&
    typeof inner.arguments !== "string";
  if (match?.is === "call" && isBare) match.call.plain = true;
  if (isCall) return match;
  const isDefinition = node.type === "function" || key === "tools" || isObject(inner.parameters);
  return isDefinition ? definition(inner, inner.parameters, ["function", "parameters"]) : undefined;
}

function readLegacyCall(message: JsonObject): Match | undefined {
  const { function_call: legacy, tool_calls } = message;
  return isObject(legacy) && "arguments" in legacy && legacy.name && listOf(tool_calls).length === 0
    ? callAt(undefined, message, ["function_call", "name"], ["function_call", "arguments"])
    : undefined;
}
