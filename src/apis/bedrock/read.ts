import { isObject, type JsonObject, listOf, parseJson, valueAt } from "../../core/json";
import { blockReply } from "../../formats/blocks";
import { endingOf } from "../../formats/endings";
import type { Format, StreamJoiner } from "../../formats/format";
import { call, definition, OPAQUE, parsedInput } from "../../formats/format";
import { type BlockEvent, joinBlocks } from "../blockStream";

export const bedrockFormat: Format = {
  detect: /"toolUse"/,
  read: [
    {
      on: ["toolUse"],
      read({ toolUse: use }) {
        if (!isObject(use)) return undefined;
        if (use.type === "server_tool_use") return OPAQUE;
        return call(use.toolUseId, use.name, {
          arguments: parsedInput(use.input),
          argumentsAt: ["toolUse", "input"],
          nameAt: ["toolUse", "name"],
        });
      },
    },
    {
      on: ["toolSpec"],
      read: ({ toolSpec: spec }) =>
        isObject(spec)
          ? definition(spec, valueAt(spec, ["inputSchema", "json"]), [
              "toolSpec",
              "inputSchema",
              "json",
            ])
          : undefined,
    },
    { on: ["toolResult"], read: ({ toolResult }) => (isObject(toolResult) ? OPAQUE : undefined) },
    {
      on: ["stopReason"],
      read: ({ stopReason, output }) =>
        isObject(output)
          ? blockReply(
              listOf(valueAt(output, ["message", "content"])),
              ["output", "message", "content"],
              endingOf(stopReason),
            )
          : undefined,
    },
    {
      on: ["contentBlockStart", "contentBlockDelta", "messageStop"],
      read: () => ({ is: "event", join }),
    },
  ],
};

function join(): StreamJoiner {
  return joinBlocks({ read: readEvent, finish: finishBlock });
}

function readEvent(event: JsonObject): BlockEvent | undefined {
  const { contentBlockStart: start, contentBlockDelta: delta, messageStop: stop } = event;
  if (stop) return { does: "stop", ending: endingOf(valueAt(stop, ["stopReason"])) };
  const index = valueAt(start ?? delta, ["contentBlockIndex"]);
  const written = valueAt(start, ["start"]) ?? valueAt(delta, ["delta"]);
  const { toolUse: use, reasoningContent: reasoning, ...piece } = isObject(written) ? written : {};
  if (delta) {
    // Its parts are joined under names of their own, since only the top level of a piece grows.
    const { text: thinking, signature, redactedContent } = isObject(reasoning) ? reasoning : {};
    const input = valueAt(use, ["input"]);
    return { does: "add", index, input, piece: { ...piece, thinking, signature, redactedContent } };
  }
  const isCall = isObject(use) && use.type !== "server_tool_use";
  const made = isCall ? call(use.toolUseId, use.name, {}) : undefined;
  return { does: "start", index, piece: { ...piece, toolUse: use }, call: made };
}

function finishBlock(joined: JsonObject, input: string): JsonObject {
  const { toolUse: use, thinking: text, signature, redactedContent } = joined;
  if (isObject(use)) return { toolUse: { ...use, input: parseJson(input) ?? {} } };
  if (redactedContent) return { reasoningContent: { redactedContent } };
  return text || signature ? { reasoningContent: { reasoningText: { text, signature } } } : joined;
}
