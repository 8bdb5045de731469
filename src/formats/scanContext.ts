import { merged } from "../core/collections";
import { isCutOff } from "../core/cutOff";
import { valueAt } from "../core/json";
import { type Exchange, emptyExchange } from "./exchange";
import type { Joined, Match, ReplyText, Site } from "./format";
import { dropRepeats } from "./repeats";
import type { Closed } from "./streams";

// Where the scanner stands, and how what it finds there is kept in an exchange.

/** What the objects around a value say about it. */
export interface ScanContext {
  exchange: Exchange;
  inResponse: boolean;
  message: number | undefined;
  /** Inside a message or a reply, whose strings are words and not bodies. */
  inMessage: boolean;
  model: string | undefined;
  namespace: string | undefined;
  alternative: boolean;
  /** Inside a stream's event, whose calls the stream's joiner reports. */
  inEvent: boolean;
}

/** One for each reply, since several may have been left open. */
export function exchangesOf({ requestId, joined }: Closed): Exchange[] {
  const ends = joined.flatMap(({ match }, at) => (match?.is === "streamed" ? at + 1 : []));
  return [0, ...ends.slice(0, -1)].map((start, at, starts) =>
    exchangeOf({ requestId, joined: joined.slice(start, starts[at + 1]) }),
  );
}

export function exchangeOf({ requestId, joined }: Closed): Exchange {
  const exchange = { ...emptyExchange(), requestId };
  keepJoined(joined, contextOf(exchange, undefined));
  return exchange;
}

export function contextOf(exchange: Exchange, model: string | undefined): ScanContext {
  return {
    exchange,
    inResponse: false,
    message: undefined,
    inMessage: false,
    model,
    namespace: undefined,
    alternative: false,
    inEvent: false,
  };
}

export function contextOfItem(
  context: ScanContext,
  key: string,
  list: unknown[],
  index: number,
): ScanContext {
  // In a streamed chunk, a later candidate may stand first.
  if (
    (key === "choices" || key === "candidates") &&
    Number(valueAt(list, [index, "index"]) || index) > 0
  ) {
    return { ...context, alternative: true };
  }
  return context;
}

export function isOutside({ inResponse, message }: ScanContext): boolean {
  return !inResponse && message === undefined;
}

/** A reply quoted in a conversation is still part of the request. */
export function enterResponse(context: ScanContext): ScanContext {
  if (!isOutside(context)) return context;
  context.exchange.hasResponse = true;
  return { ...context, inResponse: true };
}

export function keepJoined(joined: Joined[], context: ScanContext): void {
  const { calls } = context.exchange;
  const before = calls.length;
  for (const { match, site } of joined) {
    if (match) keep(match, site, context);
    if (match?.is === "text" && !match.text.alternative)
      context.exchange.streamEnding ??= match.text.ending;
  }
  dropRepeats(calls, before);
}

/** So does a reply that has ended with nothing at all. */
function saysSomething(text: ReplyText): boolean {
  const { answer, reasoning, hasCalls, announcesCall, ending, isRejected = false } = text;
  const hasEnded = announcesCall !== undefined || (isCutOff(ending) && ending !== "unknown");
  return isRejected || answer !== "" || reasoning !== "" || (!hasCalls && hasEnded);
}

export function keep(match: Match, site: Site, context: ScanContext): void {
  const { exchange, inResponse, message } = context;
  if (match.is === "definition") {
    match.definition.namespace ??= context.namespace;
    exchange.definitions.push({ definition: match.definition, site, inResponse });
  }
  if (context.inEvent) return;
  if (match.is === "streamed") exchange.streamed = [...(exchange.streamed ?? []), match];
  if (match.is === "text" && message === undefined && saysSomething(match.text)) {
    const { model = match.text.model } = context;
    const alternative = context.alternative || match.text.alternative;
    exchange.texts.push(merged(match.text, { site, model, alternative }));
  }
  if (match.is === "calls") {
    for (const call of match.calls) keep({ is: "call", call }, site, context);
  }
  if (match.is !== "call") return;
  if (message === undefined && !match.call.plain) exchange.hasResponse = true;
  const { call } = match;
  const { model = call.model } = context;
  const alternative = context.alternative || call.alternative;
  exchange.calls.push(merged(call, { model, site, message, alternative }));
}
