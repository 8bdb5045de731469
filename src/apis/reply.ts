import { isObject, type JsonObject } from "../core/json";
import { toolboxOf } from "../core/judgeCall";
import { profileOf } from "../core/repairs/profiles";
import type { Settings, ToolCall } from "../core/types";
import { type Exchange, type FoundDefinition, holdsReply } from "../formats/exchange";
import { failedGenerationFormat } from "../formats/failedGeneration";
import type { Format, ReadCall } from "../formats/format";
import { FormatSet } from "../formats/formatSet";
import { dropRepeats } from "../formats/repeats";
import { callsInText, newCallId, offerOf } from "../formats/replyText";
import { Scanner } from "../formats/scanner";
import { tokensOf, usageOf } from "../formats/usage";

/** One reply of a model, whether it came whole or as a stream. Of several choices, the first. */
export interface Reply {
  /** Those that it made or, if there are none, those that it left in its text. */
  calls: ToolCall[];
  /** Its content in the API's own form, as a whole reply has it. */
  blocks: JsonObject[];
  answer: string;
  reasoning: string;
  /** Where calls were recovered from its answer: what is left of that. */
  prose: string | undefined;
  usage: JsonObject | undefined;
  /** Its stream's pieces are numbered or split in a way that a plain client would misread. */
  isMisjoined: boolean;
}

/** How an API's replies are read. */
export interface Reader {
  format: Format;
  /** Of a whole reply. A stream's joiner gives its own. */
  blocksOf?(reply: JsonObject): unknown[];
}

/**
 * Reads a reply, or the list of its stream's events, with the scanner that reads logs, so that the
 * two cannot disagree. With no `request`, its text is left alone.
 */
export function readReply(
  { format, blocksOf }: Reader,
  received: object,
  request?: object,
  settings: Settings = {},
): Reply {
  const all = scan(format, received);
  const model = all.find((exchange) => exchange.otherModel)?.otherModel;
  const exchanges = all.filter((exchange) => holdsReply(exchange) || exchange.streamed);
  const made = exchanges.flatMap(({ calls }) => calls).filter((call) => !call.alternative);
  // A stream may send its calls again after its end.
  dropRepeats(made, 0);
  const texts = exchanges.flatMap((exchange) => exchange.texts).filter((text) => !text.alternative);
  const [text] = texts;
  const readsText = request && made.length === 0 && profileOf(settings).readsText;
  const tools = readsText && text && !text.hasCalls ? definitionsOf(format, request) : [];
  // Some agents offer no tools, and read calls from the text themselves.
  const toolbox = toolboxOf(tools.map(({ definition }) => definition));
  const inText =
    text && tools.length > 0
      ? callsInText(text, { ...offerOf({ ...request }), tools: toolbox }, settings)
      : undefined;
  const calls =
    inText?.calls.map((call) => ({
      ...call,
      id: call.inText === "recovered" ? newCallId() : undefined,
    })) ?? made;
  const streams = exchanges.flatMap(({ streamed = [] }) => streamed);
  const whole = streams.length > 0 ? [] : [received].flat().filter(isObject);
  const usage = usageOf(received);
  const reply = { calls: calls.length, tokens: tokensOf(usage) };
  return {
    calls: calls.map((call) => toolCallOf(call, model, reply)),
    blocks: [
      ...streams.flatMap(({ blocks }) => blocks),
      ...whole.flatMap((body) => blocksOf?.(body) ?? []).filter(isObject),
    ],
    answer: texts.map(({ answer }) => answer).join(""),
    reasoning: texts.map(({ reasoning }) => reasoning).join(""),
    prose: inText?.prose,
    usage,
    isMisjoined: streams.some(({ isMisjoined }) => isMisjoined),
  };
}

/** The calls of the reply that an error stands for, and its text. Undefined for any other error. */
export function readFailedGeneration(
  { format }: Reader,
  error: object,
  request: JsonObject,
  settings: Settings,
): Pick<Reply, "calls" | "answer"> | undefined {
  const [exchange] = scan(failedGenerationFormat, error).filter(holdsReply);
  const tools = definitionsOf(format, request).map(({ definition }) => definition);
  const offer = { ...offerOf(request), tools: toolboxOf(tools) };
  if (!exchange || tools.length === 0 || offer.choice === "none") return undefined;
  const [text] = exchange.texts;
  const inText =
    text && profileOf(settings).readsText ? callsInText(text, offer, settings) : undefined;
  const found = inText?.calls ?? exchange.calls;
  const isAllowed = ({ name, inText }: ReadCall): boolean =>
    inText !== undefined || (offer.choice?.includes(name) ?? true);
  if (found.length === 0 || !found.every(isAllowed)) return undefined;
  const calls = found.map((call) =>
    toolCallOf({ ...call, id: newCallId() }, undefined, { calls: found.length, tokens: undefined }),
  );
  return { calls, answer: text?.answer ?? "" };
}

/** Whether an error stands for a reply, in which the server could not read a call. */
export function isFailedGeneration(error: unknown): error is JsonObject {
  return isObject(error) && scan(failedGenerationFormat, error).some(holdsReply);
}

/** The calls in one item of a request's history. */
export function quotedCalls({ format }: Reader, item: unknown): ToolCall[] {
  return scan(format, { messages: [item] }).flatMap(({ calls }) => calls);
}

export function definitionsOf(format: Format, request: object): FoundDefinition[] {
  return scan(format, request).flatMap(({ definitions }) => definitions);
}

const sets = new WeakMap<Format, FormatSet>();

function scan(format: Format, value: object): Exchange[] {
  const set = sets.get(format) ?? new FormatSet([format]);
  sets.set(format, set);
  const scanner = new Scanner(set);
  return [...scanner.scan(value, undefined), ...scanner.end()];
}

function toolCallOf(call: ReadCall, model: string | undefined, reply: ToolCall["reply"]): ToolCall {
  const { id, name, namespace, truncated, cutOff, inText } = call;
  return {
    id,
    name,
    ...(namespace && { namespace }),
    arguments: call.arguments,
    truncated: truncated === true,
    ...(cutOff && { cutOff }),
    ...(inText && { inText }),
    model: call.model ?? model,
    reply,
  };
}
