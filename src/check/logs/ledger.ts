import { Recent } from "../../core/collections";
import { parseJson } from "../../core/json";
import type { Exchange } from "../../formats/exchange";
import type { FoundCall } from "../../formats/format";
import { digestOfCall, hashJson, hasRandomId } from "../../json/hash";
import type { JsonRecord } from "../../json/record";
import { recordOf } from "../../project/definition";
import type { CheckedCall, ToolFinder } from "../call";
import { CallKeys } from "./callKeys";
import { CallQueue, type Queued } from "./callQueue";

/** The log that an exchange is in. */
export interface Log {
  path: string;
  /** The tools that the log itself gives for a call. */
  toolsFor(call: FoundCall, exchange: Exchange, isTranscript: boolean): ToolFinder;
  offeredIn(exchange: Exchange): ToolFinder;
  check(call: FoundCall, exchange: Exchange, tools: ToolFinder): CheckedCall;
}

/** A call of which a better copy may follow: the response for a quote, or the tools for a response. */
interface WaitingCall {
  isFromResponse: boolean;
  /** The last exchange that quoted it, whose own response is therefore another call. */
  quotedIn: number;
  tools: "none" | "later-turn" | "own-turn";
  /** Undefined once it is handed on or replaced. */
  copy: { queued: Queued; tools: ToolFinder; check(tools: ToolFinder): CheckedCall } | undefined;
  /** It was handed on as a quote, so the response must not count it again. */
  wasCountedAsQuote: boolean;
}

const MAX_KEYS = 250_000;
const REUSED = -1;
/** The text of the requests whose tools are kept for the calls of their turns. */
const TURNS_LENGTH = 2e6;

/**
 * Counts each call once across the logs of one check, in whatever order they show it. Requests
 * repeat the conversation so far, and sessions get forked and exported twice.
 */
export class Ledger {
  private readonly queue = new CallQueue();
  private readonly responseKeys = new Recent<number, true>(2 * MAX_KEYS);
  private readonly quoteKeys = new Recent<number, true>(MAX_KEYS);
  /** The content of the call that each random id was given to. */
  private readonly ids = new Recent<number, number>(MAX_KEYS);
  /** The first file of each record with a call whose id says nothing. */
  private readonly files = new Recent<number, string>(MAX_KEYS);
  private readonly digests = new WeakMap<JsonRecord, number>();
  private readonly conversations = new Recent<number, true>(MAX_KEYS);
  private readonly turns = new Recent<number, ToolFinder>(TURNS_LENGTH);
  private readonly waiting = new Recent<number, WaitingCall[]>(MAX_KEYS / 4);
  private readonly waitingFor = new WeakMap<Queued, WaitingCall>();
  private readonly spans = new Recent<number, true>(MAX_KEYS);
  private hasWaited = false;
  private exchanges = 0;

  constructor(
    private readonly hasSeveralFiles = false,
    /** Sees each exchange before its calls are checked, the copies too. */
    private readonly onExchange?: (exchange: Exchange, file: string) => void,
  ) {}

  add(exchange: Exchange, log: Log): void {
    if (this.wasTraced(exchange)) return;
    this.onExchange?.(exchange, log.path);
    const { calls, conversation, hasResponse, definitions } = exchange;
    const isRequest = conversation !== undefined && !hasResponse;
    if (calls.length === 0 && !isRequest) return;
    this.exchanges++;
    const keys = new CallKeys(exchange, log.path);
    const known = isRequest && keys.isTranscript ? this.continuedMessages(exchange) : 0;
    for (const [nth, call] of keys.quoted.entries()) {
      if ((call.message ?? 0) >= known) this.addQuote(call, nth, keys, exchange, log);
    }
    let nth = keys.quoted.length;
    for (const call of calls) {
      if (call.message === undefined) this.addFromResponse(call, nth++, keys, exchange, log);
    }
    const [offered] = definitions;
    if (!isRequest || !offered || keys.isTranscript) return;
    const turn = keys.turnAfter(keys.quoted.length);
    const tools = log.offeredIn(exchange);
    this.turns.set(turn, tools, recordOf(offered.site).text.length);
    for (const waiting of this.waiting.get(turn) ?? []) recheckWith(waiting, tools, "own-turn");
  }

  /** The calls that count, with their files. Some wait for a later record, until `all` are asked for. */
  take(all: boolean): Queued[] {
    return this.queue.take(all, (queued) => {
      const waiting = this.waitingFor.get(queued);
      if (!waiting) return;
      waiting.copy = undefined;
      waiting.wasCountedAsQuote = !waiting.isFromResponse;
    });
  }

  private addQuote(
    call: FoundCall,
    nth: number,
    keys: CallKeys,
    exchange: Exchange,
    log: Log,
  ): void {
    const hasOwnId = this.hasOwnId(call);
    if (!this.queue.isHolding && this.responseKeys.get(keys.likeliest(call, hasOwnId))) return;
    const own = keys.ofQuote(call, hasOwnId);
    const links = keys.linksToResponse(call, nth, hasOwnId, this.hasSeveralFiles);
    const isKnown =
      own.some((key) => this.quoteKeys.get(key)) || links.some((key) => this.responseKeys.get(key));
    const copies = [
      ...this.waitingUnder(own),
      ...this.waitingUnder(links).filter(({ isFromResponse }) => isFromResponse),
    ];
    for (const copy of copies) copy.quotedIn = this.exchanges;
    if (isKnown && copies.every(({ tools, copy }) => tools !== "none" || !copy)) return;

    const turn = keys.isTranscript ? [] : [keys.turnOf(nth)];
    const ofTurn = turn.map((key) => this.turns.get(key))[0];
    const tools = ofTurn ?? log.toolsFor(call, exchange, keys.isTranscript);
    const toolsFrom = ofTurn ? "own-turn" : lacksTools(call, tools) ? "none" : "later-turn";
    if (isKnown) {
      for (const copy of copies) recheckWith(copy, tools, toolsFrom);
    } else {
      for (const key of own) this.quoteKeys.set(key, true);
      this.hold(call, exchange, log, tools, toolsFrom, [...own, ...links, ...turn]);
    }
  }

  private addFromResponse(
    call: FoundCall,
    nth: number,
    keys: CallKeys,
    exchange: Exchange,
    log: Log,
  ): void {
    const isRepeat = this.wasInEarlierResponse(call, log.path);
    const hasOwnId = this.hasOwnId(call);
    const links = keys.ofResponseCall(call, nth, hasOwnId, this.hasSeveralFiles);
    let tools = log.toolsFor(call, exchange, false);
    if (isRepeat) {
      if (!hasOwnId || lacksTools(call, tools)) return;
      for (const waiting of this.waitingUnder(links.slice(0, 1)))
        recheckWith(waiting, tools, "own-turn");
      return;
    }
    let checked = log.check(call, exchange, tools);
    if (checked.verdict.outcome !== "valid" && !hasOwnId) {
      const asked = exchange.answers?.conversation && new CallKeys(exchange.answers, log.path);
      if (exchange.conversation) links.push(keys.ofAltered(call, nth));
      else if (asked) links.push(asked.ofAltered(call, asked.quoted.length + nth));
      if (!exchange.conversation && isBroken(call.arguments)) links.push(keys.ofEmptied(call));
    }
    for (const key of links) this.responseKeys.set(key, true);

    let isToolless = !checked.definition && lacksTools(call, tools);
    const quotes = this.hasWaited ? this.quotesOf(links, hasOwnId) : [];
    for (const quote of quotes) {
      if (!quote.copy) continue;
      if (isToolless && quote.tools !== "none") {
        tools = quote.copy.tools;
        checked = log.check(call, exchange, tools);
        isToolless = false;
      }
      this.queue.remove(quote.copy.queued);
      quote.copy = undefined;
    }
    const counted = quotes.find(({ wasCountedAsQuote }) => wasCountedAsQuote);
    if (counted) counted.wasCountedAsQuote = false;
    else if (isToolless) this.hold(call, exchange, log, tools, "none", links, checked);
    else this.queue.add(log.path, checked);
  }

  /** The waiting quotes of a made call. They wait for it no longer. */
  private quotesOf(links: readonly number[], hasOwnId: boolean): WaitingCall[] {
    return links.flatMap((key, at) => {
      const all = this.waiting.get(key);
      if (!all) return [];
      const isSame = ({ isFromResponse, quotedIn }: WaitingCall): boolean =>
        !isFromResponse && (quotedIn !== this.exchanges || (hasOwnId && at === 0));
      const quotes = all.filter(isSame);
      const left = all.filter((waiting) => waiting.copy && !isSame(waiting));
      this.waiting.set(key, left);
      return quotes;
    });
  }

  private waitingUnder(keys: readonly number[]): WaitingCall[] {
    return ([] as WaitingCall[]).concat(...keys.map((key) => this.waiting.get(key) ?? []));
  }

  private hold(
    call: FoundCall,
    exchange: Exchange,
    log: Log,
    tools: ToolFinder,
    toolsFrom: WaitingCall["tools"],
    keys: readonly number[],
    checked = log.check(call, exchange, tools),
  ): void {
    const queued = this.queue.hold(log.path, checked);
    const waiting: WaitingCall = {
      isFromResponse: call.message === undefined,
      quotedIn: this.exchanges,
      tools: toolsFrom,
      copy: { queued, tools, check: (better) => log.check(call, exchange, better) },
      wasCountedAsQuote: false,
    };
    this.hasWaited = true;
    this.waitingFor.set(queued, waiting);
    for (const key of keys) {
      const all = this.waiting.get(key);
      if (all && all.push(waiting) > MAX_UNDER_A_KEY) all.shift();
      this.waiting.set(key, all ?? [waiting]);
    }
  }

  /** A tracer may write one exchange in its span, and again in a log record. */
  private wasTraced({ spanId, calls, texts, conversation }: Exchange): boolean {
    if (spanId === undefined) return false;
    const said = [calls.map(digestOfCall), texts.map(({ answer }) => answer), conversation?.length];
    const key = hashJson(spanId, said);
    const isKnown = this.spans.get(key) === true;
    this.spans.set(key, true);
    return isKnown;
  }

  /** Whether a response has shown this very call before. Equal calls are not that: a model repeats itself. */
  private wasInEarlierResponse(call: FoundCall, path: string): boolean {
    if (this.hasOwnId(call)) {
      const id = hashJson(call.id);
      const content = digestOfCall(call);
      const earlier = this.ids.get(id);
      this.ids.set(id, earlier === undefined || earlier === content ? content : REUSED);
      if (earlier === undefined || earlier === content) return earlier === content;
    }
    if (!this.hasSeveralFiles) return false;
    const record = recordOf(call.site);
    const digest = this.digests.get(record) ?? hashJson(record.text);
    this.digests.set(record, digest);
    // The record where a streamed call starts does not hold its arguments.
    const key = hashJson(digest, digestOfCall(call));
    const first = this.files.get(key) ?? path;
    this.files.set(key, first);
    return first !== path;
  }

  private hasOwnId(call: FoundCall): boolean {
    return !call.alternative && hasRandomId(call) && this.ids.get(hashJson(call.id)) !== REUSED;
  }

  /** How many of these messages were the whole of an earlier transcript. */
  private continuedMessages({ conversation: messages = [], task }: Exchange): number {
    let known = 0;
    // Two trials of a task may go alike to the last word.
    let prefix = hashJson(task);
    for (const [index, message] of messages.entries()) {
      prefix = hashJson(message, prefix);
      if (this.conversations.get(prefix)) known = index + 1;
    }
    this.conversations.set(prefix, true);
    return known;
  }
}

/** Bounds the work where thousands of conversations hold one and the same call. */
const MAX_UNDER_A_KEY = 64;

function isBroken(sent: unknown): boolean {
  return typeof sent === "string" && parseJson(sent) === undefined;
}

function lacksTools(call: FoundCall, tools: ToolFinder): boolean {
  return !call.builtIn && !call.captured && "unchecked" in tools.lookUp(call);
}

/** Checks a waiting call again, if these tools are nearer to its turn than those that it had. */
function recheckWith(
  waiting: WaitingCall,
  tools: ToolFinder,
  toolsFrom: WaitingCall["tools"],
): void {
  const { copy } = waiting;
  if (!copy || toolsFrom === "none" || waiting.tools === toolsFrom || waiting.tools === "own-turn")
    return;
  waiting.tools = toolsFrom;
  copy.tools = tools;
  copy.queued.call = copy.check(tools);
}
