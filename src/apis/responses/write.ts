import { isObject, type JsonObject, listOf, valueAt } from "../../core/json";
import type { ToolCall } from "../../core/types";
import { newCallId } from "../../formats/replyText";
import type { Rewrite } from "../api";
import { textFor, withCalls, withProse } from "../history";
import type { Reply } from "../reply";
import { cutter, fillPlaces } from "../rewrite";
import { ENDINGS, isFunctionCall } from "./read";

export const LAST = new Set<unknown>([...ENDINGS, "error"]);
export const TEXT_DELTA = "response.output_text.delta";
const PIECE_OF_CALL = /^response\.function_call_arguments\./;

export type ResponsesTurn =
  | { role: "assistant"; content: string }
  | { type: "function_call"; call_id: string; name: string; arguments: string };

export function responsesTurn(
  reply: Reply,
  calls: readonly ToolCall[],
  request: object,
): ResponsesTurn[] {
  const items = withCalls(
    withProse(reply, (content) => ({ role: "assistant", content })),
    calls,
    idOf,
    (call, { status: _status, ...item }) => ({
      ...item,
      type: "function_call",
      call_id: call.id ?? "",
      name: call.name,
      arguments: textFor(call),
    }),
  );
  // OpenAI rejects reasoning that nothing follows, and a bare id of some that it has not stored.
  const end = items.findLastIndex(({ type }) => type !== "reasoning") + 1;
  const isLost = ({ type, encrypted_content: encrypted, content }: JsonObject): boolean =>
    type === "reasoning" && !encrypted && listOf(content).length === 0;
  const isStored = valueAt(request, ["store"]) !== false;
  return items
    .slice(0, end)
    .filter((item) => isStored || !isLost(item))
    .map(withoutParsed) as ResponsesTurn[];
}

/** OpenAI's SDK adds these to a reply, and its API rejects them in a history. */
function withoutParsed({
  parsed: _text,
  parsed_arguments: _input,
  ...item
}: JsonObject): JsonObject {
  if (!Array.isArray(item.content)) return item;
  return {
    ...item,
    content: item.content.map((part) => (isObject(part) ? withoutParsed(part) : part)),
  };
}

export function idOf({ type, call_id: id }: JsonObject): { id: unknown } | undefined {
  return type === "function_call" ? { id } : undefined;
}

/** A call that the agent runs, to a function or a free-text tool. */
export function isCall(item: unknown): item is JsonObject {
  return isObject(item) && (item.type === "function_call" || item.type === "custom_tool_call");
}

/** llama.cpp gives no event an `output_index`, so there an item is known by its id. */
export function numbered(events: readonly JsonObject[]): readonly JsonObject[] {
  if (events.some(({ output_index: index }) => index !== undefined)) return events;
  const numbers = new Map<unknown, number>();
  return events.map((event) => {
    const id = valueAt(event.item, ["call_id"]) ?? valueAt(event.item, ["id"]) ?? event.item_id;
    if (event.item && id && !numbers.has(id)) numbers.set(id, numbers.size);
    return { ...event, output_index: numbers.get(id) };
  });
}

/** Earlier attempts' reasoning comes first, as it does in a stream. */
export function rewriteWhole(response: JsonObject, plan: Rewrite): JsonObject {
  return withOutput(
    { ...response, output: [...plan.moreReasoning, ...listOf(response.output)] },
    plan,
    [],
  );
}

function withOutput(response: JsonObject, plan: Rewrite, more: JsonObject[]): JsonObject {
  const cut = cutter(plan.keep);
  const items = listOf(response.output)
    .filter(isObject)
    .flatMap((item) => {
      const kept = cutMessage(item, cut);
      return isEmptyMessage(kept) && !isEmptyMessage(item) ? [] : [kept];
    });
  // Some servers leave a stream's last copy of the output empty.
  const output =
    listOf(response.output).length > 0
      ? fillPlaces(items, isFunctionCall, more, plan.callBlocks)
      : response.output;
  return { ...response, output, ...plan.stop, usage: plan.usage ?? response.usage };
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

export function rewriteTail(
  events: readonly JsonObject[],
  passed: number,
  plan: Rewrite,
): JsonObject[] {
  const shortened = cutText(numbered(events), plan.keep);
  const emptied = new Set(
    shortened.flatMap(({ item, output_index: index }, at) =>
      isEmptyMessage(item) && !isEmptyMessage(events[at]?.item) ? [index] : [],
    ),
  );
  const content = [{ type: "output_text", text: plan.moreText, annotations: [] }];
  const message = {
    id: `msg_${newCallId()}`,
    type: "message",
    role: "assistant",
    status: "completed",
    content,
  };
  const more = [...plan.moreReasoning, ...(plan.moreText ? [message] : [])];
  const [before, pending] = [[...more], [...plan.callBlocks]];
  /** From an item's number upstream to its number for the agent, or to nothing. */
  const numbers = new Map<unknown, number | undefined>();
  const calls = new Set<unknown>();
  let count = 0;
  const tail: JsonObject[] = [];
  const add = (callBlocks: JsonObject[]): void => {
    for (const item of [...before.splice(0), ...callBlocks]) tail.push(...eventsFor(item, count++));
  };

  for (const [at, event] of shortened.entries()) {
    const { type, item, output_index: index, response } = event;
    // Some gateways give a call the number of another item, so its events are known by their kind.
    if (isFunctionCall(item) && !calls.has(index)) {
      calls.add(index);
      add(pending.splice(0, 1));
    } else if (item && !isFunctionCall(item) && !numbers.has(index)) {
      numbers.set(index, at >= passed && emptied.has(index) ? undefined : count++);
    }
    if (at < passed || isFunctionCall(item) || PIECE_OF_CALL.test(String(type))) continue;
    if (LAST.has(type) && isObject(response)) {
      add(pending.splice(0));
      const rewritten = withOutput(response, plan, more);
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
  if (item.type === "reasoning") return around({}, []);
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
  return around({ arguments: "" }, [
    inside("function_call_arguments.delta", { delta: item.arguments }),
    inside("function_call_arguments.done", { name: item.name, arguments: item.arguments }),
  ]);
}

/** Undefined while an item other than a function's call is open, since its end would have to spell it out. */
export function closingEvents(
  events: readonly JsonObject[],
  empty: JsonObject,
): JsonObject[] | undefined {
  const itemsOf = (state: string): unknown[] =>
    events.flatMap(({ type, item }) =>
      type === `response.output_item.${state}` && !isFunctionCall(item) ? [item] : [],
    );
  const done = itemsOf("done");
  if (itemsOf("added").length > done.length) return undefined;
  const begun = events.find(({ response }) => response)?.response;
  const response = { ...empty, ...(begun as object), status: "completed" };
  const opening = { ...response, status: "in_progress", output: [] };
  return [
    ...(begun ? [] : [{ type: "response.created", response: opening }]),
    {
      type: "response.completed",
      response: { ...response, output: [...done, ...listOf(empty.output)] },
    },
  ].map((event, at) => ({ ...event, sequence_number: events.length + at }));
}
