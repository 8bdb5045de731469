import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../../core/json";
import { cutter, fillPlaces, type Plan, type Summary, type Wire } from "../api";
import { RawJson, spanOf } from "../rawJson";
import { anthropicTurn } from "../turns";
import { anthropic, anthropicFormat } from "./read";

const PROMPT_COUNTS = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

export const messagesWire: Wire = {
  path: /\/messages\/?$/,
  format: anthropicFormat,
  turn: anthropicTurn,
  answers: anthropic.answers,
  history: "messages",
  keepAlive: () => ({ type: "ping" }),
  flowOf({ type, content_block: block, delta }) {
    if (type === "ping") return "keep-alive";
    if (type === "message_delta") return "ending";
    if (type === "message_stop" || type === "error") return "last";
    if (isCall(block)) return "call";
    const text = textOf(block ?? delta);
    return text ? { text } : valueAt(block, ["type"]) === "text" ? "opens" : "now";
  },
  summarize,
  idOf: ({ id }) => ({ id }),
  entryFor: ({ id, name }, text, entry) => ({
    ...entry,
    type: "tool_use",
    id,
    name,
    input: new RawJson(text),
  }),
  rewriteWhole(reply, plan) {
    const cut = cutter(plan.keep);
    const blocks = listOf(reply.content)
      .filter(isObject)
      .flatMap((block) => {
        const text = cut(textOf(block));
        return !textOf(block) ? [block] : text ? [{ ...block, text }] : [];
      });
    const content = fillPlaces(blocks, isCall, [], plan.entries);
    return { ...reply, content, ...stopOf(plan) };
  },
  rewriteTail,
};

function isCall(block: unknown): block is JsonObject {
  return isObject(block) && block.type === "tool_use";
}

function textOf(blockOrDelta: unknown): string {
  return nonEmpty(valueAt(blockOrDelta, ["text"])) ?? "";
}

function summarize(events: readonly JsonObject[], text: string | undefined): Summary {
  const [whole] = text === undefined ? [] : events;
  const blocks = new Map<unknown, JsonObject>(listOf(whole?.content).filter(isObject).entries());
  const inputs = new Map<unknown, string>();
  let stop: JsonObject | undefined = whole && { stop_reason: whole.stop_reason };
  let usage = whole?.usage;
  let answer = [...blocks.values()].map(textOf).join("");
  let isSigned = false;
  for (const { type, index, message, content_block: block, delta, usage: later } of whole
    ? []
    : events) {
    if (isObject(block)) blocks.set(index, block);
    const piece = nonEmpty(valueAt(delta, ["partial_json"]));
    if (piece) inputs.set(index, (inputs.get(index) ?? "") + piece);
    answer += textOf(block ?? delta);
    isSigned ||= Boolean(valueAt(delta, ["signature"]));
    if (type === "message_start") usage = valueAt(message, ["usage"]);
    if (type === "error") stop = undefined;
    if (type !== "message_delta" || !isObject(delta)) continue;
    stop = delta;
    const known = Object.entries(isObject(later) ? later : {}).filter(
      ([, value]) => value !== null,
    );
    usage = { ...(usage as object), ...Object.fromEntries(known) };
  }
  const calls = [...blocks].filter(([, block]) => isCall(block));
  const rest = [...blocks.values()].filter((block) => !isCall(block));
  return {
    entries: calls.map(([, block]) => block),
    texts: calls.map(([index, { input }]) =>
      text !== undefined && input !== undefined
        ? text.slice(...spanOf(text, ["content", Number(index), "input"]))
        : (inputs.get(index) ?? input),
    ),
    answer,
    stop,
    usage,
    isForeign: whole !== undefined && !Array.isArray(whole.content),
    isBound:
      isSigned ||
      rest.some(({ type, signature }) => signature || (type !== "text" && type !== "thinking")),
    others: rest.flatMap(({ type, name }) =>
      /tool_use$/.test(String(type)) ? [String(name)] : [],
    ),
  };
}

function stopOf({ stop, endsAs }: Plan): JsonObject | undefined {
  if (endsAs === "calls") return { ...stop, stop_reason: "tool_use" };
  const saysWhole = stop?.stop_reason === "tool_use" || stop?.stop_reason === "end_turn";
  return endsAs === "cut-off" && saysWhole ? { ...stop, stop_reason: "max_tokens" } : stop;
}

/**
 * The agent has the first try's counts from the stream's opening, and a client keeps one for which it
 * then gets nothing or 0. A prompt that the first try wrote to the cache, and the retry read, would
 * count twice. There the first try's counts of the prompt all stay.
 */
function closingUsage(events: readonly JsonObject[], ofRetry: JsonObject): JsonObject {
  const first = summarize(events, undefined).usage;
  return isObject(first) && PROMPT_COUNTS.some((key) => first[key] && !ofRetry[key])
    ? { ...first, output_tokens: ofRetry.output_tokens }
    : ofRetry;
}

function rewriteTail(events: readonly JsonObject[], passed: number, plan: Plan): JsonObject[] {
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
  const pending = [...plan.entries];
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

  function addCalls(entries: JsonObject[]): void {
    for (const text of more.splice(0))
      addBlock({ type: "text", text: "" }, { type: "text_delta", text });
    for (const { input, ...block } of entries)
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
        usage: isObject(plan.usage) ? closingUsage(events, plan.usage) : event.usage,
      });
    } else if (index === undefined || numbers.has(index)) {
      tail.push({ ...event, index: numbers.get(index) });
    }
  }
  return tail;
}
