import { isObject, type JsonObject, nonEmpty, valueAt } from "../../core/json";
import { blockReply } from "../../formats/blocks";
import { endCall, endingOf } from "../../formats/endings";
import type { Format, FoundCall, ReadCall } from "../../formats/format";
import {
  call,
  definition,
  type Match,
  OPAQUE,
  parsedInput,
  type StreamJoiner,
} from "../../formats/format";
import { type BlockEvent, joinBlocks } from "../blockStream";
import type { Conversation } from "../conversation";
import { conversationIn } from "../conversation";
import type { ToolResult } from "../provider";
import { type ObjectSchema, objectSchema, type Provider } from "../provider";
import { callsOfReply } from "../reply";
import type { AnthropicTurn } from "../turns";
import { anthropicTurn } from "../turns";

const EVENTS = ["content_block_start", "content_block_delta", "message_delta", "message_stop"];

export const anthropicFormat: Format = {
  detect: /"tool_use"/,
  read: [
    { on: ["type=tool_use"], read: readToolUse },
    { on: ["input_schema"], read: (node) => definition(node, node.input_schema, ["input_schema"]) },
    {
      on: ["type=tool_result", "type=server_tool_use", "type=mcp_tool_use", "type=mcp_tool_result"],
      read: () => OPAQUE,
    },
    {
      on: ["stop_reason"],
      read: ({ stop_reason, content }) =>
        Array.isArray(content) ? readMessage(content, stop_reason) : undefined,
    },
    { on: ["type"], read: readToolset },
    { on: EVENTS.map((type) => `type=${type}`), read: () => ({ is: "event", join }) },
  ],
};

export const anthropic: Provider<
  { name: string; description?: string; input_schema: ObjectSchema },
  Result
> &
  Conversation<
    AnthropicTurn,
    { role: "user"; content: (Result | { type: "text"; text: string })[] }
  > = {
  definitions: (tools) =>
    tools.map((tool) => ({
      name: tool.name,
      description: tool.description,
      input_schema: objectSchema(tool),
    })),
  calls: (reply) => callsOfReply(anthropicFormat, reply),
  result,
  ...conversationIn({
    format: anthropicFormat,
    turn: anthropicTurn,
    answers: (results, notices) => [
      {
        role: "user" as const,
        content: [
          ...results.map(result),
          ...notices.map((text) => ({ type: "text" as const, text })),
        ],
      },
    ],
  }),
};

type Result = { type: "tool_result"; tool_use_id: string; content: string; is_error: boolean };

function result({ id = "", content, isError }: ToolResult): Result {
  return {
    type: "tool_result",
    tool_use_id: id,
    content,
    is_error: isError,
  };
}

/** `computer_toolset_20260801` offers several built-in tools, and has no name. */
function readToolset({ type }: JsonObject, key: string): Match | undefined {
  const name = key === "tools" ? /^(\w+)_toolset_\d+$/.exec(nonEmpty(type) ?? "")?.[1] : undefined;
  if (name === undefined) return undefined;
  return {
    is: "definition",
    definition: { name: `${name} toolset`, inputSchema: undefined, schemaAt: [], toolset: true },
  };
}

function readMessage(content: unknown[], stopReason: unknown): Match {
  const reply = blockReply(content, ["content"], endingOf(stopReason));
  const fallback = content.findLastIndex((block) => isObject(block) && block.type === "fallback");
  if (fallback < 0) return reply;
  // What stands before that block is the attempt of a model that then declined.
  const end = (calls: FoundCall[]): void => {
    reply.end?.(calls);
    for (const call of calls)
      if (Number(call.site.path.at(-1)) < fallback) endCall(call, "content-filter");
  };
  return { ...reply, end };
}

/** Where Claude Code keeps input that did not parse. */
const UNPARSED = ["input", "__unparsedToolInput", "raw"];

function readToolUse(block: JsonObject): Match | undefined {
  const raw = valueAt(block, UNPARSED);
  return call(block.id ?? block.toolUseId, block.name, {
    arguments: raw ?? parsedInput(block.input),
    argumentsAt: raw === undefined ? ["input"] : UNPARSED,
    nameAt: ["name"],
    ...toolsetOf(block),
  });
}

function toolsetOf({ toolset_name: toolset }: JsonObject): Pick<ReadCall, "namespace" | "builtIn"> {
  const namespace = nonEmpty(toolset);
  return { namespace, builtIn: namespace !== undefined };
}

function join(): StreamJoiner {
  return joinBlocks(({ type, index, delta, content_block: block }): BlockEvent | undefined => {
    if (type === "content_block_delta")
      return { does: "add-text", index, text: valueAt(delta, ["partial_json"]), said: delta };
    if (type !== "content_block_start") {
      const reason = valueAt(delta, ["stop_reason"]);
      // A reply that stops with no reason given has not said that it is finished.
      if (reason) return { does: "stop", ending: endingOf(reason) };
      return type === "message_stop" ? { does: "stop", ending: "unknown" } : undefined;
    }
    if (!isObject(block)) return undefined;
    if (block.type === "fallback") return { does: "fall-back", index };
    if (block.type !== "tool_use") return { does: "add-text", index, said: block };
    return {
      does: "start-call",
      index,
      call: call(block.id, block.name, { arguments: block.input, ...toolsetOf(block) }),
    };
  });
}
