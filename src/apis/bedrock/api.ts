import { isObject, listOf, valueAt } from "../../core/json";
import type { ToolCall } from "../../core/types";
import { conversationIn, type HistoryFormat } from "../conversation";
import { type Input, inputFor, withCalls, withProse } from "../history";
import { type Json, objectSchema, type Provider, type ToolResult } from "../provider";
import type { Reply } from "../reply";
import { bedrockFormat } from "./read";

/** Amazon Bedrock's Converse API. */
export const bedrock: Provider<
  { toolSpec: { name: string; description?: string; inputSchema: { json: Json } } },
  BedrockResult
> &
  HistoryFormat<BedrockTurn, { role: "user"; content: (BedrockResult | { text: string })[] }> = {
  definitions: (tools) =>
    tools.map((tool) => ({
      toolSpec: {
        name: tool.name,
        // Bedrock rejects an empty one.
        description: tool.description || undefined,
        inputSchema: { json: objectSchema(tool) },
      },
    })),
  result,
  ...conversationIn({
    format: bedrockFormat,
    blocksOf: (reply) => listOf(valueAt(reply, ["output", "message", "content"])),
    turn: bedrockTurn,
    answers: (results, notices) => [
      {
        role: "user" as const,
        content: [...results.map(result), ...notices.map((text) => ({ text }))],
      },
    ],
  }),
};

type BedrockResult = {
  toolResult: { toolUseId: string; content: { text: string }[]; status: "success" | "error" };
};

function result({ id = "", content, isError }: ToolResult): BedrockResult {
  return {
    toolResult: {
      toolUseId: id,
      content: [{ text: content }],
      status: isError ? "error" : "success",
    },
  };
}

export interface BedrockTurn {
  role: "assistant";
  content: ({ text: string } | { toolUse: { toolUseId: string; name: string; input: Input } })[];
}

function bedrockTurn(reply: Reply, calls: readonly ToolCall[]): BedrockTurn[] {
  const content = withCalls(
    withProse(reply, (text) => ({ text })),
    calls,
    ({ toolUse: use }) =>
      isObject(use) && use.type !== "server_tool_use" ? { id: use.toolUseId } : undefined,
    (call) => ({
      toolUse: { toolUseId: call.id ?? "", name: call.name, input: inputFor(call) },
    }),
  );
  return content.length > 0 ? [{ role: "assistant", content } as BedrockTurn] : [];
}
