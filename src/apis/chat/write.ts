import { isBlank, isEmptyObject, isObject, type JsonObject, listOf } from "../../core/json";
import type { ToolCall } from "../../core/types";
import type { Rewrite } from "../api";
import { addDelta, inputFor, textFor, withCalls } from "../history";
import type { Reply } from "../reply";
import { cutter } from "../rewrite";
import { REASONING_KEYS } from "./stream";

export interface ChatTurn {
  role: "assistant";
  content: string | null;
  tool_calls?: { id: string; type: "function"; function: { name: string; arguments: string } }[];
}

/** A message has more, such as `channel` or `annotations`, for which strict hosts reject a history. */
const TAKEN_BACK = [...REASONING_KEYS, "reasoning_details", "thinking_blocks", "extra_content"];

/** A reply's blocks are its message, and then each of its calls. */
export function chatTurn({ blocks, prose }: Reply, calls: readonly ToolCall[]): ChatTurn[] {
  const message = blocks.filter(isMessage).reduce(addDelta, {});
  const written = withCalls(
    blocks.filter((block) => !isMessage(block)),
    calls,
    idOf,
    (call, entry) => ({
      id: call.id ?? "",
      type: "function",
      // Ollama's own API has parsed arguments.
      function: {
        name: call.name,
        arguments: message.done !== undefined ? inputFor(call) : textFor(call),
      },
      ...takenBack(entry),
    }),
  );
  const said = prose ?? message.content;
  const content = isBlank(said) ? null : (said ?? null);
  if (content === null && written.length === 0) return [];
  const toolCalls = written.length > 0 && { tool_calls: written };
  return [{ role: "assistant", content, ...takenBack(message), ...toolCalls } as ChatTurn];
}

function takenBack(holder: JsonObject): JsonObject {
  return Object.fromEntries(
    TAKEN_BACK.flatMap((key) => (key in holder ? [[key, holder[key]]] : [])),
  );
}

export function isMessage(block: JsonObject): boolean {
  return "role" in block;
}

export function idOf({ id, custom }: JsonObject): { id: unknown } | undefined {
  return custom ? undefined : { id };
}

export function choiceOf({ choices }: JsonObject): JsonObject {
  const [choice] = listOf(choices);
  return isObject(choice) ? choice : {};
}

export function messageOf({ message, delta }: JsonObject): JsonObject {
  return isObject(message) ? message : isObject(delta) ? delta : {};
}

export function namesRole(event: JsonObject): boolean {
  return Boolean(messageOf(choiceOf(event)).role);
}

export function rewriteWhole(reply: JsonObject, plan: Rewrite): JsonObject {
  const choice = choiceOf(reply);
  const { tool_calls: _sent, ...message } = messageOf(choice);
  const { callBlocks, keep } = plan;
  if (typeof message.content === "string" && keep < message.content.length)
    message.content = message.content.slice(0, keep) || null;
  if (callBlocks.length > 0) message.tool_calls = callBlocks;
  return { ...reply, choices: [{ ...choice, message, ...stopOf(plan) }] };
}

function stopOf({ stop, endsInCalls }: Rewrite): JsonObject | undefined {
  return endsInCalls ? { ...stop, finish_reason: "tool_calls" } : stop;
}

export function rewriteTail(
  events: readonly JsonObject[],
  passed: number,
  plan: Rewrite,
): JsonObject[] {
  const cut = cutter(plan.keep);
  const {
    choices: _choices,
    usage: _usage,
    error: _error,
    ...envelope
  } = events.findLast((event) => choiceOf(event).delta) ?? {};
  const chunkOf = (delta: object): JsonObject => ({
    ...envelope,
    choices: [{ index: 0, delta, finish_reason: null }],
  });
  const added = [
    ...(plan.moreText ? [{ content: plan.moreText }] : []),
    ...plan.callBlocks.map((block, index) => ({ tool_calls: [{ index, ...block }] })),
  ].map(chunkOf);
  // OpenAI's client throws on a reply that never names its role.
  if (!events.some(namesRole)) added.unshift(chunkOf({ role: "assistant" }));
  const lastUsage = events.findLast(({ usage }) => usage);
  const tail: JsonObject[] = [];
  for (const [at, event] of events.entries()) {
    const choice = choiceOf(event);
    const { tool_calls: _sent, ...delta } = messageOf(choice);
    if (typeof delta.content === "string") delta.content = cut(delta.content);
    if (at < passed) continue;
    const usage = event === lastUsage ? (plan.usage ?? event.usage) : event.usage;
    const chunk = (more: object): JsonObject => ({
      ...event,
      choices: [{ ...choice, ...more }],
      usage,
    });
    const saysMore = Object.values(delta).some(Boolean);
    if (choice.finish_reason) {
      if (saysMore) tail.push({ ...chunk({ delta, finish_reason: null }), usage: undefined });
      tail.push(...added.splice(0), chunk({ delta: {}, ...stopOf(plan) }));
    } else if (isEmptyObject(choice)) {
      tail.push({ ...event, usage });
    } else if (saysMore || usage) {
      tail.push(chunk({ delta }));
    }
  }
  const hasEnded = events.some((event) => choiceOf(event).finish_reason);
  const ending = { ...envelope, choices: [{ index: 0, delta: {}, ...stopOf(plan) }] };
  return [...tail, ...added, ...(plan.stop && !hasEnded ? [ending] : [])];
}
