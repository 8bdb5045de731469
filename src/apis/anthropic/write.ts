import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../../core/json";
import type { ToolCall } from "../../core/types";
import { usageOf } from "../../formats/usage";
import type { Rewrite } from "../api";
import { type Input, inputFor, withCalls, withProse } from "../history";
import type { RawJson } from "../rawJson";
import type { Reply } from "../reply";
import { cutter, fillPlaces } from "../rewrite";

const PROMPT_COUNTS = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

export interface AnthropicTurn {
  role: "assistant";
  content: (
    | { type: "text"; text: string }
    | { type: "tool_use"; id: string; name: string; input: Input }
  )[];
}

export function anthropicTurn(reply: Reply, calls: readonly ToolCall[]): AnthropicTurn[] {
  const content = withCalls(
    withProse(reply, (text) => ({ type: "text", text })),
    calls,
    idOf,
    (call, block) => ({
      ...block,
      type: "tool_use",
      id: call.id ?? "",
      name: call.name,
      input: inputFor(call),
    }),
  );
  return content.length > 0 ? [{ role: "assistant", content } as AnthropicTurn] : [];
}

export function idOf(block: JsonObject): { id: unknown } | undefined {
  return isCall(block) ? { id: block.id } : undefined;
}

export function isCall(block: unknown): boolean {
  return valueAt(block, ["type"]) === "tool_use";
}

export function textOf(blockOrDelta: unknown): string {
  return nonEmpty(valueAt(blockOrDelta, ["text"])) ?? "";
}

export function rewriteWhole(reply: JsonObject, plan: Rewrite): JsonObject {
  const cut = cutter(plan.keep);
  const blocks = listOf(reply.content)
    .filter(isObject)
    .flatMap((block) => {
      const text = cut(textOf(block));
      return !textOf(block) ? [block] : text ? [{ ...block, text }] : [];
    });
  return { ...reply, content: fillPlaces(blocks, isCall, [], plan.callBlocks), ...stopOf(plan) };
}

function stopOf({ stop, endsInCalls }: Rewrite): JsonObject | undefined {
  return endsInCalls ? { ...stop, stop_reason: "tool_use" } : stop;
}

/**
 * The agent has the first try's counts from the stream's opening, and a client keeps one for which it
 * then gets nothing or 0. A prompt that the first try wrote to the cache, and the retry read, would
 * count twice. There the first try's counts of the prompt all stay.
 */
function closingUsage(events: readonly JsonObject[], ofRetry: JsonObject): JsonObject {
  const first = usageOf(events);
  return first && PROMPT_COUNTS.some((key) => first[key] && !ofRetry[key])
    ? { ...first, output_tokens: ofRetry.output_tokens }
    : ofRetry;
}

export function rewriteTail(
  events: readonly JsonObject[],
  passed: number,
  plan: Rewrite,
): JsonObject[] {
  const cut = cutter(plan.keep);
  const shortened = events.map((event) => {
    const key = event.content_block ? "content_block" : "delta";
    return textOf(event[key])
      ? { ...event, [key]: { ...(event[key] as object), text: cut(textOf(event[key])) } }
      : event;
  });
  const withText = new Set(
    shortened.flatMap(({ index, content_block: block, delta }) =>
      textOf(block ?? delta) ? [index] : [],
    ),
  );
  const pending = [...plan.callBlocks];
  const more = plan.moreText ? [plan.moreText] : [];
  /** From a block's number upstream to its number for the agent. */
  const numbers = new Map<unknown, number>();
  let count = 0;
  const tail: JsonObject[] = [];

  function addBlock(block: JsonObject, delta: JsonObject): void {
    const index = count++;
    tail.push(
      { type: "content_block_start", index, content_block: block },
      { type: "content_block_delta", index, delta },
      { type: "content_block_stop", index },
    );
  }

  function addCalls(calls: JsonObject[]): void {
    for (const text of more.splice(0))
      addBlock({ type: "text", text: "" }, { type: "text_delta", text });
    for (const { input, ...block } of calls)
      addBlock(
        { ...block, input: {} },
        { type: "input_json_delta", partial_json: (input as RawJson).text },
      );
  }

  for (const [at, event] of shortened.entries()) {
    const { type, index, content_block: block, delta } = event;
    const isEmptied = at >= passed && valueAt(block, ["type"]) === "text" && !withText.has(index);
    if (isCall(block)) {
      // Some gateways give a call the number of the block before it.
      numbers.delete(index);
      addCalls(pending.splice(0, 1));
    } else if (block && !isEmptied) {
      numbers.set(index, count++);
    }
    if (at < passed) continue;
    if (type === "message_delta") {
      addCalls(pending.splice(0));
      tail.push({
        ...event,
        delta: { ...(delta as object), ...stopOf(plan) },
        usage: plan.usage ? closingUsage(events, plan.usage) : event.usage,
      });
    } else if (index === undefined || numbers.has(index)) {
      tail.push({ ...event, index: numbers.get(index) });
    }
  }
  return tail;
}
