import {
  isEmptyObject,
  isObject,
  type JsonObject,
  listOf,
  nonEmpty,
  valueAt,
} from "../../core/json";
import { newCallId } from "../../formats/replyText";
import { withPiecesJoined } from "../../proxy/wires/chatPieces";
import { cutter, type Plan, type Summary, type Wire } from "../api";
import { chatTurn } from "../turns";
import { chatFormat, openaiChat } from "./read";

export const chatWire: Wire = {
  path: /\/chat\/completions\/?$/,
  format: chatFormat,
  turn: chatTurn,
  answers: openaiChat.answers,
  history: "messages",
  keepAlive({ passed = {}, held = passed }, request) {
    const { id, object, created, model } = held;
    const chunk = (...choices: object[]): JsonObject => ({ id, object, created, model, choices });
    if (choiceOf(passed).delta) return chunk({ index: 0, delta: {}, finish_reason: null });
    // The first delta has to name the role. Only a client that asks for usage expects no choice.
    return valueAt(request.get("stream_options"), ["include_usage"]) ? chunk() : undefined;
  },
  flowOf(event) {
    const choice = choiceOf(event);
    const { content, tool_calls: calls, function_call: legacy } = messageOf(choice);
    if (listOf(calls).length > 0 || legacy) return "call";
    if (choice.finish_reason || event.error) return "ending";
    return typeof content === "string" && content !== "" ? { text: content } : "now";
  },
  summarize,
  shorten: withPiecesJoined,
  idOf: ({ id }) => ({ id }),
  entryFor: ({ id, name }, text, { index: _index, ...entry }) => ({
    ...entry,
    id: id ?? newCallId(),
    type: "function",
    function: { ...(entry.function as object), name, arguments: text },
  }),
  rewriteWhole(reply, plan) {
    const choice = choiceOf(reply);
    const { tool_calls: _sent, ...message } = messageOf(choice);
    const { entries, keep } = plan;
    if (typeof message.content === "string" && keep < message.content.length)
      message.content = message.content.slice(0, keep) || null;
    if (entries.length > 0) message.tool_calls = entries;
    return { ...reply, choices: [{ ...choice, message, ...stopOf(plan) }] };
  },
  rewriteTail,
};

function choiceOf({ choices }: JsonObject): JsonObject {
  const [choice] = listOf(choices);
  return isObject(choice) ? choice : {};
}

function messageOf({ message, delta }: JsonObject): JsonObject {
  return isObject(message) ? message : isObject(delta) ? delta : {};
}

function summarize(
  events: readonly JsonObject[],
  text: string | undefined,
  isOver = false,
): Summary {
  const entries = new Map<unknown, JsonObject>();
  const summary: Summary = {
    entries: [],
    texts: [],
    answer: "",
    stop: undefined,
    usage: undefined,
    isForeign: false,
    isBound: false,
    others: [],
  };
  const texts = new Map<unknown, unknown>();
  let key: unknown;
  for (const event of events) {
    const choice = choiceOf(event);
    const message = messageOf(choice);
    summary.usage = event.usage ?? summary.usage;
    summary.answer += nonEmpty(message.content) ?? "";
    summary.isForeign ||=
      listOf(event.choices).length > 1 ||
      Boolean(choice.index || message.function_call) ||
      (text !== undefined && !choice.message);
    summary.isBound ||= isSigned(message) || Array.isArray(message.content);
    const { finish_reason: reason, native_finish_reason } = choice;
    if (reason || text !== undefined)
      summary.stop = { finish_reason: reason, native_finish_reason };
    if (event.error) summary.stop = undefined;
    for (const part of listOf(message.tool_calls).filter(isObject)) {
      summary.isForeign ||= isObject(part.custom);
      summary.isBound ||= isSigned(part);
      key = text === undefined ? (part.index ?? nonEmpty(part.id) ?? key) : entries.size;
      const piece = valueAt(part, ["function", "arguments"]);
      const earlier = texts.get(key);
      if (!entries.has(key)) entries.set(key, part);
      texts.set(
        key,
        typeof earlier === "string" ? earlier + (nonEmpty(piece) ?? "") : (piece ?? earlier),
      );
    }
  }
  summary.entries = [...entries.values()];
  summary.texts = [...texts.values()];
  // Some servers give no reason, and only say that they are done.
  if (!summary.stop && isOver && !events.some(({ error }) => error))
    summary.stop = { finish_reason: entries.size > 0 ? "tool_calls" : "stop" };
  return summary;
}

/** As routers pass on Anthropic's, Gemini's and OpenAI's reasoning. */
function isSigned({
  reasoning_details: details,
  thinking_blocks: blocks,
  extra_content: extra,
}: JsonObject): boolean {
  if (!details && !blocks && !extra) return false;
  return /"(thought_)?signature":"[^"]|"reasoning\.encrypted"/.test(
    JSON.stringify([details, blocks, extra]),
  );
}

function stopOf({ stop, endsAs }: Plan): JsonObject | undefined {
  if (endsAs === "calls") return { ...stop, finish_reason: "tool_calls" };
  const saysWhole = stop?.finish_reason === "tool_calls" || stop?.finish_reason === "stop";
  return endsAs === "cut-off" && saysWhole ? { ...stop, finish_reason: "length" } : stop;
}

function rewriteTail(events: readonly JsonObject[], passed: number, plan: Plan): JsonObject[] {
  const cut = cutter(plan.keep);
  const {
    choices: _choices,
    usage: _usage,
    error: _error,
    ...envelope
  } = events.findLast((one) => choiceOf(one).delta) ?? {};
  const added = [
    ...(plan.moreText ? [{ content: plan.moreText }] : []),
    ...plan.entries.map((entry, index) => ({ tool_calls: [{ index, ...entry }] })),
  ].map((delta) => ({ ...envelope, choices: [{ index: 0, delta, finish_reason: null }] }));
  const lastUsage = events.findLast((one) => one.usage);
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
  return [...tail, ...added];
}
