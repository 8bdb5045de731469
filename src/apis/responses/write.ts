import { isObject, type JsonObject, listOf, nonEmpty, valueAt } from "../../core/json";
import { newCallId } from "../../formats/replyText";
import { cutter, fillPlaces, type Plan, type Summary, type Wire } from "../api";
import { responsesTurn } from "../turns";
import { openaiResponses, responsesFormat } from "./read";

const LAST = new Set<unknown>([
  "response.completed",
  "response.incomplete",
  "response.failed",
  "error",
]);
const TEXT_DELTA = "response.output_text.delta";
const PIECE_OF_CALL = /^response\.(function_call_arguments|custom_tool_call_input)\./;

export const responsesWire: Wire = {
  path: /\/responses\/?$/,
  format: responsesFormat,
  turn: responsesTurn,
  answers: openaiResponses.answers,
  history: "input",
  keepAlive: ({ passed }) => passed && { type: "keepalive" },
  flowOf({ type, item, part, delta }) {
    if (type === TEXT_DELTA) return { text: nonEmpty(delta) ?? "" };
    if (type === "keepalive") return "keep-alive";
    if (LAST.has(type)) return "last";
    if (isCall(item)) return "call";
    const opened = String(type).endsWith(".added") && valueAt(item ?? part, ["type"]);
    return opened === "message" || opened === "output_text" ? "opens" : "now";
  },
  summarize,
  idOf: ({ type, call_id: id }) => (type === "function_call" ? { id } : undefined),
  entryFor: ({ id, name }, text, entry) => ({
    id: `fc_${id}`,
    status: "completed",
    ...entry,
    type: "function_call",
    call_id: id,
    name,
    arguments: text,
  }),
  rewriteWhole: (reply, plan) => rewriteResponse(reply, plan, []),
  rewriteTail,
};

/** A call that the agent runs, to a function or a free-text tool. */
function isCall(item: unknown): item is JsonObject {
  return isObject(item) && (item.type === "function_call" || item.type === "custom_tool_call");
}

/** llama.cpp gives no event an `output_index`, so there an item is known by its id. */
function numbered(events: readonly JsonObject[]): readonly JsonObject[] {
  if (events.some(({ output_index: index }) => index !== undefined)) return events;
  const numbers = new Map<unknown, number>();
  return events.map((event) => {
    const id = valueAt(event.item, ["call_id"]) ?? valueAt(event.item, ["id"]) ?? event.item_id;
    if (event.item && id && !numbers.has(id)) numbers.set(id, numbers.size);
    return { ...event, output_index: numbers.get(id) };
  });
}

function summarize(events: readonly JsonObject[], text: string | undefined): Summary {
  const streamed = new Map<unknown, JsonObject>();
  let response = text === undefined ? undefined : events[0];
  let isStored = response?.store === true;
  for (const { type, item, output_index: index, response: soFar } of numbered(events)) {
    if (isObject(item)) streamed.set(index, item);
    isStored ||= valueAt(soFar, ["store"]) === true;
    if (LAST.has(type) && isObject(soFar)) response = soFar;
  }
  const output = listOf(response?.output).filter(isObject);
  const items = streamed.size > 0 && !output.some(isCall) ? [...streamed.values()] : output;
  const others = items.filter(
    ({ type }) => type !== "function_call" && type !== "message" && type !== "reasoning",
  );
  const hasEnded = response && response.status !== "failed" && !response.error;
  return {
    entries: items.filter(isCall),
    texts: [],
    answer: items
      .flatMap((item) => (item.type === "message" ? listOf(item.content) : []))
      .map((part) => nonEmpty(valueAt(part, ["text"])) ?? "")
      .join(""),
    stop: hasEnded
      ? {
          status: response?.status ?? "completed",
          incomplete_details: response?.incomplete_details,
        }
      : undefined,
    usage: response?.usage,
    isForeign: text === undefined ? streamed.has(undefined) : !Array.isArray(response?.output),
    isBound: others.some((item) => !isCall(item)) || items.some((item) => item.encrypted_content),
    isStored,
    others: others.flatMap(({ type, name }) =>
      /_call$/.test(String(type)) ? [String(name ?? type)] : [],
    ),
  };
}

function rewriteResponse(response: JsonObject, plan: Plan, more: JsonObject[]): JsonObject {
  const cut = cutter(plan.keep);
  const items = listOf(response.output)
    .filter(isObject)
    .flatMap((item) => {
      const kept = cutMessage(item, cut);
      return isEmptyMessage(kept) && !isEmptyMessage(item) ? [] : [kept];
    });
  const saysWhole = plan.endsAs === "cut-off" && plan.stop?.status === "completed";
  const stop = saysWhole
    ? { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } }
    : plan.stop;
  // Some servers leave a stream's last copy of the output empty.
  const output =
    listOf(response.output).length > 0
      ? fillPlaces(items, isCall, more, plan.entries)
      : response.output;
  return { ...response, output, ...stop, usage: plan.usage ?? response.usage };
}

function cutMessage(item: JsonObject, cut: ReturnType<typeof cutter>): JsonObject {
  if (item.type !== "message") return item;
  return { ...item, content: listOf(item.content).map((part) => cutPart(part, cut)) };
}

function cutPart(part: unknown, cut: ReturnType<typeof cutter>): unknown {
  return isObject(part) && part.type === "output_text" ? { ...part, text: cut(part.text) } : part;
}

function isEmptyMessage(item: unknown): boolean {
  return (
    isObject(item) &&
    item.type === "message" &&
    listOf(item.content).every((part) => valueAt(part, ["text"]) === "")
  );
}

/** Four kinds of event each spell out all of the text once. */
function cutText(events: readonly JsonObject[], keep: number): JsonObject[] {
  const [deltas, texts, parts, items] = [cutter(keep), cutter(keep), cutter(keep), cutter(keep)];
  return events.map((event) => {
    const { type, item } = event;
    if (type === TEXT_DELTA) return { ...event, delta: deltas(event.delta) };
    if (type === "response.output_text.done") return { ...event, text: texts(event.text) };
    if (type === "response.content_part.done")
      return { ...event, part: cutPart(event.part, parts) };
    return type === "response.output_item.done" && isObject(item)
      ? { ...event, item: cutMessage(item, items) }
      : event;
  });
}

function rewriteTail(events: readonly JsonObject[], passed: number, plan: Plan): JsonObject[] {
  const shortened = cutText(numbered(events), plan.keep);
  const emptied = new Set(
    shortened.flatMap(({ item, output_index: index }, at) =>
      isEmptyMessage(item) && !isEmptyMessage(events[at]?.item) ? [index] : [],
    ),
  );
  const content = [{ type: "output_text", text: plan.moreText, annotations: [] }];
  const more = plan.moreText
    ? [
        {
          id: `msg_${newCallId()}`,
          type: "message",
          role: "assistant",
          status: "completed",
          content,
        },
      ]
    : [];
  const [before, pending] = [[...more], [...plan.entries]];
  /** From an item's number upstream to its number for the agent, or to nothing. */
  const numbers = new Map<unknown, number | undefined>();
  const calls = new Set<unknown>();
  let count = 0;
  const tail: JsonObject[] = [];
  const add = (entries: JsonObject[]): void => {
    for (const item of [...before.splice(0), ...entries]) tail.push(...eventsFor(item, count++));
  };

  for (const [at, event] of shortened.entries()) {
    const { type, item, output_index: index, response } = event;
    // Some gateways give a call the number of another item, so its events are known by their kind.
    if (isCall(item) && !calls.has(index)) {
      calls.add(index);
      add(pending.splice(0, 1));
    } else if (item && !isCall(item) && !numbers.has(index)) {
      numbers.set(index, at >= passed && emptied.has(index) ? undefined : count++);
    }
    if (at < passed || isCall(item) || PIECE_OF_CALL.test(String(type))) continue;
    if (LAST.has(type) && isObject(response)) {
      add(pending.splice(0));
      const rewritten = rewriteResponse(response, plan, more);
      const named = `response.${rewritten.status}`;
      tail.push({ ...event, type: LAST.has(named) ? named : type, response: rewritten });
    } else if (index === undefined || numbers.get(index) !== undefined) {
      tail.push({ ...event, output_index: numbers.get(index) });
    }
  }
  const first = events[passed]?.sequence_number;
  return typeof first === "number"
    ? tail.map((event, at) => ({ ...event, sequence_number: first + at }))
    : tail;
}

/** The events that stream one whole item. */
function eventsFor(item: JsonObject, index: number): JsonObject[] {
  const event = (type: string, rest: JsonObject): JsonObject => ({
    type: `response.${type}`,
    output_index: index,
    ...rest,
  });
  const inside = (type: string, rest: JsonObject): JsonObject =>
    event(type, { item_id: item.id, ...rest });
  const around = (blank: JsonObject, middle: JsonObject[]): JsonObject[] => [
    event("output_item.added", { item: { ...item, ...blank, status: "in_progress" } }),
    ...middle,
    event("output_item.done", { item }),
  ];
  if (item.type === "message") {
    const [part] = listOf(item.content).filter(isObject);
    const inPart = (type: string, rest: JsonObject): JsonObject =>
      inside(type, { content_index: 0, ...rest });
    return around({ content: [] }, [
      inPart("content_part.added", { part: { ...part, text: "" } }),
      inPart("output_text.delta", { delta: part?.text, logprobs: [] }),
      inPart("output_text.done", { text: part?.text, logprobs: [] }),
      inPart("content_part.done", { part }),
    ]);
  }
  const key = item.type === "function_call" ? "arguments" : "input";
  return around({ [key]: "" }, [
    inside(`${item.type}_${key}.delta`, { delta: item[key] }),
    inside(`${item.type}_${key}.done`, { name: item.name, [key]: item[key] }),
  ]);
}
