import { isObject, type JsonObject, nonEmpty, parseJson, valueAt } from "../../core/json";
import { blockReply } from "../../formats/blocks";
import { endCall, endingOf } from "../../formats/endings";
import type { Format, FoundCall, Match, ReadCall, StreamJoiner } from "../../formats/format";
import { call, definition, OPAQUE, parsedInput } from "../../formats/format";
import { type BlockEvent, joinBlocks } from "../blockStream";

const EVENTS = ["content_block_start", "content_block_delta", "message_delta", "message_stop"];

export const anthropicFormat: Format = {
  detect: /"tool_use"/,
  unwrapList: withEmptyOpening,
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

/** The SDK's stream helper fills in the first event's message as the later events come. */
function withEmptyOpening(events: unknown[]): unknown[] {
  const [first] = events;
  if (!isObject(first) || first.type !== "message_start" || !isObject(first.message)) return events;
  if (!events.some((event) => valueAt(event, ["type"]) === "content_block_start")) return events;
  return events.with(0, {
    ...first,
    message: { ...first.message, content: [], stop_reason: null },
  });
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
  // The message that opens a stream is empty, and has no reason yet.
  const announcesCall = stopReason ? stopReason === "tool_use" : undefined;
  const reply = blockReply(content, ["content"], endingOf(stopReason), announcesCall);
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
  return joinBlocks({
    read: readEvent,
    finish: (block, input) => (input ? { ...block, input: parseJson(input) ?? {} } : block),
  });
}

function readEvent({
  type,
  index,
  delta,
  content_block: block,
}: JsonObject): BlockEvent | undefined {
  if (type === "content_block_delta" && isObject(delta)) {
    const { type: _type, partial_json: input, citation, ...rest } = delta;
    return { does: "add", index, input, piece: { ...rest, citations: citation && [citation] } };
  }
  if (type === "content_block_start" && isObject(block)) {
    const made =
      block.type === "tool_use"
        ? call(block.id, block.name, { arguments: block.input, ...toolsetOf(block) })
        : undefined;
    return {
      does: "start",
      index,
      piece: block,
      call: made,
      isFallback: block.type === "fallback",
    };
  }
  const reason = valueAt(delta, ["stop_reason"]);
  if (reason)
    return { does: "stop", ending: endingOf(reason), announcesCall: reason === "tool_use" };
  // A reply that stops with no reason given has not said that it is finished.
  return type === "message_stop" ? { does: "stop", ending: "unknown" } : undefined;
}
