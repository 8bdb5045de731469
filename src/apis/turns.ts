import type { JsonObject } from "../core/json";
import { isObject, listOf, nonEmpty, parseJson, valueAt } from "../core/json";
import type { ToolCall } from "../core/types";
import { addDelta, eventsOf, inputFor, nameFor, textFor, withCalls, withProse } from "./history";
import type { Json } from "./provider";

// The assistant's turn in each API. A type names what Toolmend writes. Whatever else the reply held,
// such as signed reasoning, passes through as it came, since the API wants it back.

type Input = { [key: string]: Json };

export interface ChatTurn {
  role: "assistant";
  content: string | null;
  tool_calls?: { id: string; type: "function"; function: { name: string; arguments: string } }[];
}

export function chatTurn(
  reply: object,
  calls: readonly ToolCall[],
  prose: string | undefined,
): ChatTurn[] {
  const whole: JsonObject = {};
  for (const event of eventsOf(reply)) {
    const choice = Array.isArray(event.choices)
      ? event.choices.find((one) => !valueAt(one, ["index"]))
      : event;
    if (isObject(choice))
      addDelta(whole, choice.message ?? choice.delta ?? ("role" in choice ? choice : undefined));
  }
  const { tool_calls: sent, function_call: _legacy, ...message } = whole;
  // A stream's later deltas of a call have no name.
  const named = listOf(sent).filter(
    (one) => valueAt(one, ["function", "name"]) || valueAt(one, ["custom", "name"]),
  );
  const written = withCalls(
    named,
    calls,
    (entry) => (entry.custom ? undefined : { id: entry.id }),
    (call, { index: _index, ...entry }) => ({
      ...entry,
      id: call.id ?? "",
      type: "function",
      // Ollama's own API has parsed arguments.
      function: {
        name: nameFor(call),
        arguments: isObject(valueAt(entry, ["function", "arguments"]))
          ? inputFor(call)
          : textFor(call),
      },
    }),
  );
  const content = (prose ?? message.content) || (written.length > 0 ? null : "");
  return [
    {
      ...message,
      role: "assistant",
      content,
      ...(written.length > 0 && { tool_calls: written }),
    } as ChatTurn,
  ];
}

export type ResponsesTurn =
  | { role: "assistant"; content: string }
  | { type: "function_call"; call_id: string; name: string; arguments: string };

export function responsesTurn(
  reply: object,
  calls: readonly ToolCall[],
  prose: string | undefined,
): ResponsesTurn[] {
  const streamed = new Map<unknown, unknown>();
  let output: unknown[] = [];
  for (const event of eventsOf(reply)) {
    if (event.item) streamed.set(event.output_index, event.item);
    output = listOf(event.output ?? valueAt(event, ["response", "output"]) ?? output);
  }
  return withCalls(
    withProse(output.length > 0 ? output : [...streamed.values()], prose, {
      role: "assistant",
      content: prose,
    }),
    calls,
    (item) => (item.type === "function_call" ? { id: item.call_id } : undefined),
    (call, { status: _status, ...item }) => ({
      ...item,
      type: "function_call",
      call_id: call.id ?? "",
      name: nameFor(call),
      arguments: textFor(call),
    }),
  ) as ResponsesTurn[];
}

export interface AnthropicTurn {
  role: "assistant";
  content: (
    | { type: "text"; text: string }
    | { type: "tool_use"; id: string; name: string; input: Input }
  )[];
}

export function anthropicTurn(
  reply: object,
  calls: readonly ToolCall[],
  prose: string | undefined,
): AnthropicTurn[] {
  const streamed = new Map<unknown, JsonObject>();
  for (const { index, content_block: start, delta } of Array.isArray(reply)
    ? eventsOf(reply)
    : []) {
    if (isObject(start)) streamed.set(index, addDelta({}, start));
    const block = streamed.get(index);
    if (!block || !isObject(delta)) continue;
    const { type: _type, citation, ...piece } = delta;
    addDelta(block, { ...piece, citations: citation && [citation] });
  }
  const joined = [...streamed.values()].map(({ partial_json: text, ...block }) =>
    text ? { ...block, input: parseJson(String(text)) ?? {} } : block,
  );
  const content = withCalls(
    withProse(Array.isArray(reply) ? joined : listOf(valueAt(reply, ["content"])), prose, {
      type: "text",
      text: prose,
    }),
    calls,
    (block) => (block.type === "tool_use" ? { id: block.id } : undefined),
    (call, block) => ({
      ...block,
      type: "tool_use",
      id: call.id ?? "",
      name: nameFor(call),
      input: inputFor(call),
    }),
  );
  return content.length > 0 ? [{ role: "assistant", content } as AnthropicTurn] : [];
}

export interface BedrockTurn {
  role: "assistant";
  content: ({ text: string } | { toolUse: { toolUseId: string; name: string; input: Input } })[];
}

export function bedrockTurn(
  reply: object,
  calls: readonly ToolCall[],
  prose: string | undefined,
): BedrockTurn[] {
  const blocks = Array.isArray(reply)
    ? joinBedrockBlocks(reply)
    : listOf(valueAt(reply, ["output", "message", "content"]));
  const content = withCalls(
    withProse(blocks, prose, { text: prose }),
    calls,
    ({ toolUse: use }) =>
      isObject(use) && use.type !== "server_tool_use" ? { id: use.toolUseId } : undefined,
    (call) => ({
      toolUse: { toolUseId: call.id ?? "", name: nameFor(call), input: inputFor(call) },
    }),
  );
  return content.length > 0 ? [{ role: "assistant", content } as BedrockTurn] : [];
}

function joinBedrockBlocks(events: object): JsonObject[] {
  const blocks = new Map<unknown, { kind: string; whole: JsonObject }>();
  for (const { contentBlockStart, contentBlockDelta } of eventsOf(events)) {
    const event = contentBlockStart ?? contentBlockDelta;
    const piece = valueAt(event, ["start"]) ?? valueAt(event, ["delta"]);
    const [kind, value] =
      Object.entries(isObject(piece) ? piece : {}).find(([, one]) => one !== undefined) ?? [];
    if (kind === undefined) continue;
    const index = valueAt(event, ["contentBlockIndex"]);
    blocks.set(index, {
      kind,
      whole: addDelta(blocks.get(index)?.whole ?? {}, kind === "text" ? piece : value),
    });
  }
  return [...blocks.values()].map(({ kind, whole }) => {
    if (kind === "toolUse")
      return { toolUse: { ...whole, input: parseJson(nonEmpty(whole.input) ?? "") ?? {} } };
    if (kind === "reasoningContent" && !whole.redactedContent)
      return { [kind]: { reasoningText: whole } };
    return kind === "text" ? whole : { [kind]: whole };
  });
}

export interface GeminiTurn {
  role: "model";
  parts: ({ text: string } | { functionCall: { id?: string; name: string; args: Input } })[];
}

/** Gemini's documented stand-in, for a call that came with no signature of its own. */
const NO_SIGNATURE = { thoughtSignature: "skip_thought_signature_validator" };

export function geminiTurn(
  reply: object,
  calls: readonly ToolCall[],
  prose: string | undefined,
): GeminiTurn[] {
  const sent = eventsOf(reply)
    .flatMap(({ candidates }) =>
      listOf(
        valueAt(
          listOf(candidates).find((one) => !valueAt(one, ["index"])),
          ["content", "parts"],
        ),
      ),
    )
    // The later pieces of a call have no name.
    .filter((part) => !valueAt(part, ["functionCall"]) || valueAt(part, ["functionCall", "name"]));
  const parts = withCalls(
    withProse(sent, prose, { text: prose }),
    calls,
    ({ functionCall }) => (isObject(functionCall) ? { id: functionCall.id } : undefined),
    (call, part) => ({
      ...(part.functionCall ? part : NO_SIGNATURE),
      functionCall: { id: call.id, name: nameFor(call), args: inputFor(call) },
    }),
  );
  return parts.length > 0 ? [{ role: "model", parts } as GeminiTurn] : [];
}
