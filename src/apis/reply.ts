import { toolboxOf } from "../core/judgeCall";
import { profileOf } from "../core/repairs/profiles";
import type { Settings, ToolCall } from "../core/types";
import type { Exchange, FoundDefinition, FoundText } from "../formats/exchange";
import type { Format, ReadCall } from "../formats/format";
import { FormatSet } from "../formats/formatSet";
import { callsInText, newCallId, toolChoiceOf } from "../formats/replyText";
import { Scanner } from "../formats/scanner";
import { tokensOfReply } from "../formats/usage";

/** The calls to run from a live reply: of several alternative replies, only the first one's. */
export function callsOfReply(format: Format, reply: object): ToolCall[] {
  return withReply(scanReply(format, reply).calls, reply);
}

export function withReply(calls: readonly ToolCall[], whole: object): ToolCall[] {
  const reply = { calls: calls.length, tokens: tokensOfReply(whole) };
  return calls.map((call) => ({ ...call, reply }));
}

/** The calls of a reply, with those that it left in its text where the profile reads them. */
export function readReply(
  format: Format,
  requestOf: () => object,
  reply: object,
  settings: Settings,
): Read {
  const { calls, texts, model } = scanReply(format, reply);
  const text =
    calls.length === 0 && profileOf(settings).readsText
      ? texts.find((one) => !one.alternative)
      : undefined;
  if (!text || text.hasCalls) return { calls, prose: undefined };
  const request = requestOf();
  const tools = definitionsOf(format, request).map(({ definition }) => definition);
  // Some agents offer no tools, and read calls from the text themselves.
  const offer = { tools: toolboxOf(tools), choice: toolChoiceOf({ ...request }) };
  const found = tools.length > 0 ? callsInText(text, offer, settings) : undefined;
  if (!found) return { calls, prose: undefined };
  const inText = found.calls.map((call) =>
    toolCallOf({ ...call, id: call.inText === "recovered" ? newCallId() : undefined }, model),
  );
  return { calls: inText, prose: found.prose };
}

export function definitionsOf(format: Format, request: object): FoundDefinition[] {
  return scan(format, request).flatMap(({ definitions }) => definitions);
}

export interface Read {
  calls: ToolCall[];
  /** Where calls were recovered from the reply's answer: what is left of it. */
  prose: string | undefined;
}

function scanReply(
  format: Format,
  reply: object,
): { calls: ToolCall[]; texts: FoundText[]; model: string | undefined } {
  const exchanges = scan(format, reply);
  const model = exchanges.find((exchange) => exchange.otherModel)?.otherModel;
  // A stream has an exchange for each event, and nearly all are empty.
  const filled = exchanges.filter(({ calls, texts }) => calls.length + texts.length > 0);
  const calls = filled.flatMap((exchange) => exchange.calls).filter((call) => !call.alternative);
  return {
    calls: calls.map((call) => toolCallOf(call, model)),
    texts: filled.flatMap(({ texts }) => texts),
    model,
  };
}

const sets = new WeakMap<Format, FormatSet>();

function scan(format: Format, value: object): Exchange[] {
  const set = sets.get(format) ?? new FormatSet([format]);
  sets.set(format, set);
  const scanner = new Scanner(set);
  return [...scanner.scan(value, undefined), ...scanner.end()];
}

function toolCallOf(call: ReadCall, replyModel: string | undefined): ToolCall {
  const {
    id,
    name,
    namespace,
    arguments: sent,
    truncated,
    cutOff,
    inText,
    model = replyModel,
  } = call;
  return {
    id,
    name,
    ...(namespace && { namespace }),
    arguments: sent,
    truncated: truncated === true,
    ...(cutOff && { cutOff }),
    ...(inText && { inText }),
    model,
  };
}
