import { isObject, listOf, valueAt } from "../../core/json";
import { blockReply } from "../../formats/blocks";
import { endingOf } from "../../formats/endings";
import type { Format } from "../../formats/format";
import { call, definition, OPAQUE, parsedInput, type StreamJoiner } from "../../formats/format";
import { type BlockEvent, joinBlocks } from "../blockStream";
import type { Conversation } from "../conversation";
import { conversationIn } from "../conversation";
import type { ToolResult } from "../provider";
import { type Json, objectSchema, type Provider } from "../provider";
import { callsOfReply } from "../reply";
import type { BedrockTurn } from "../turns";
import { bedrockTurn } from "../turns";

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

/** Amazon Bedrock's Converse API. */
export const bedrock: Provider<
  { toolSpec: { name: string; description?: string; inputSchema: { json: Json } } },
  Result
> &
  Conversation<BedrockTurn, { role: "user"; content: (Result | { text: string })[] }> = {
  definitions: (tools) =>
    tools.map((tool) => ({
      toolSpec: {
        name: tool.name,
        // Bedrock rejects an empty one.
        description: tool.description || undefined,
        inputSchema: { json: objectSchema(tool) },
      },
    })),
  calls: (reply) => callsOfReply(bedrockFormat, reply),
  result,
  ...conversationIn({
    format: bedrockFormat,
    turn: bedrockTurn,
    answers: (results, notices) => [
      {
        role: "user" as const,
        content: [...results.map(result), ...notices.map((text) => ({ text }))],
      },
    ],
  }),
};

type Result = {
  toolResult: { toolUseId: string; content: { text: string }[]; status: "success" | "error" };
};

function result({ id = "", content, isError }: ToolResult): Result {
  return {
    toolResult: {
      toolUseId: id,
      content: [{ text: content }],
      status: isError ? "error" : "success",
    },
  };
}

function join(): StreamJoiner {
  return joinBlocks(
    ({
      contentBlockStart: start,
      contentBlockDelta: delta,
      messageStop: stop,
    }): BlockEvent | undefined => {
      if (stop) return { does: "stop", ending: endingOf(valueAt(stop, ["stopReason"])) };
      const index = valueAt(start ?? delta, ["contentBlockIndex"]);
      if (delta) {
        const at = (...path: string[]): unknown => valueAt(delta, ["delta", ...path]);
        const said = { text: at("text"), thinking: at("reasoningContent", "text") };
        return { does: "add-text", index, text: at("toolUse", "input"), said };
      }
      const use = valueAt(start, ["start", "toolUse"]);
      return isObject(use) && use.type !== "server_tool_use"
        ? { does: "start-call", index, call: call(use.toolUseId, use.name, {}) }
        : { does: "add-text", index };
    },
  );
}
