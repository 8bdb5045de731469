import { equalJson, isObject, type JsonObject, type Key } from "../core/json";
import { endCalls } from "./endings";
import {
  errorIn,
  holdsRequest,
  isConversation,
  isExchange,
  isPlainRequest,
  isTranscript,
  LOST_EVENT,
  RESPONSE_KEYS,
  requestIdOf,
} from "./envelope";
import { type Exchange, emptyExchange, holdsReply } from "./exchange";
import type { Part, PartsMatch, Site } from "./format";
import type { FormatSet } from "./formatSet";
import { dropCopies, dropRepeats } from "./repeats";
import {
  contextOf,
  contextOfItem,
  enterResponse,
  exchangeOf,
  exchangesOf,
  isOutside,
  keep,
  keepJoined,
  type ScanContext,
} from "./scanContext";
import { Streams } from "./streams";
import { taskIn } from "./task";

/** The lists in which a reply has its calls. */
const REPLY_LISTS = new Set(["tool_calls", "content", "output", "parts"]);

/** A record's nesting is bounded before it is parsed, but not that of a body inside a string. */
const MAX_PATH = 600;

/** Finds calls and definitions by their shape, at any depth, in the records of one log. */
export class Scanner {
  private readonly streams = new Streams();
  private path: Key[] = [];
  private origin: unknown;
  private exchanges: Exchange[] = [];

  constructor(private readonly formats: FormatSet) {}

  /** A stream may go on in the next record. Its calls are reported with the record that ends it. */
  scan(record: unknown, origin: unknown): Exchange[] {
    return [...this.scanItems(record, origin)].flat();
  }

  /** The same, but a list is read an item at a time. */
  *scanItems(record: unknown, origin: unknown): Generator<Exchange[]> {
    this.origin = origin;
    const isList = Array.isArray(record);
    for (const [index, item] of (isList ? this.formats.unwrapList(record) : [record]).entries()) {
      [this.exchanges, this.path] = [[], isList ? [index] : []];
      const exchange = this.scanExchange(item, "", undefined);
      if (isList) exchange.item = index;
      yield [...this.exchanges, ...this.streams.closeOldest().flatMap(exchangesOf)];
    }
  }

  /** What the streams of one request have so far. Unless it has failed, one with ids of its own may go on. */
  breakOff(requestId: string | undefined, hasFailed: boolean): Exchange {
    const { streams } = this;
    const joined = hasFailed ? streams.close(requestId) : streams.closeBeforeNext(requestId);
    return exchangeOf({ requestId, joined });
  }

  /** The calls of streams that never ended. */
  end(): Exchange[] {
    return this.streams.closeOldest(0).flatMap(exchangesOf);
  }

  /** A record that cannot be read was an event of a stream. */
  loseEvent(): void {
    this.streams.hasGap = true;
  }

  private scanExchange(value: unknown, key: string, model: string | undefined): Exchange {
    const context = contextOf(emptyExchange(), model);
    this.exchanges.push(context.exchange);
    this.visit(value, key, context);
    // A record with a request holds its whole stream.
    const { conversation, request, hasResponse, requestId } = context.exchange;
    if ((conversation || request) && hasResponse)
      keepJoined(this.streams.close(requestId), context);
    if (context.exchange.lostEvent) this.streams.hasGap = false;
    // With a request of another kind, such as a browser's for an icon, it is no model's error.
    const isOther =
      isObject(value) && isExchange(value) && !request && !holdsReply(context.exchange);
    context.exchange.error = isOther ? undefined : errorIn(value);
    // Beside a whole conversation, a key such as `outputs` is the task's and holds no response.
    if (context.exchange.isTranscript) context.exchange.hasResponse = holdsReply(context.exchange);
    dropCopies(context.exchange.calls);
    return context.exchange;
  }

  private visit(value: unknown, key: string, context: ScanContext): void {
    if (this.path.length > MAX_PATH) return;
    if (value === LOST_EVENT) {
      context.exchange.lostEvent ??= this.site();
      this.loseEvent();
    } else if (Array.isArray(value)) {
      this.visitList(this.formats.unwrapList(value), key, context);
    } else if (isObject(value)) {
      this.visitObject(value, key, context);
    }
  }

  private visitList(list: unknown[], key: string, context: ScanContext): void {
    const { exchange } = context;
    const outside = isOutside(context);
    const conversation = outside && isConversation(key, list);
    if (conversation) {
      // A proxy may log the same messages under two keys.
      if (exchange.conversation && equalJson(exchange.conversation, list)) return;
      exchange.conversation ??= list;
      exchange.site ??= this.site();
      exchange.requestModel ??= context.model;
    }
    const before = exchange.calls.length;
    for (let index = 0; index < list.length; index++) {
      const item = list[index];
      if (typeof item !== "object" || item === null) continue;
      this.path.push(index);
      if (conversation) {
        this.visit(item, key, { ...context, message: index, inMessage: true });
      } else if (outside && key !== "tools" && holdsRequest(item)) {
        this.scanExchange(item, key, context.model);
      } else {
        this.visit(item, key, contextOfItem(context, key, list, index));
      }
      this.path.pop();
    }
    if (REPLY_LISTS.has(key)) dropRepeats(exchange.calls, before);
  }

  private visitObject(node: JsonObject, key: string, around: ScanContext): void {
    const match = this.formats.match(node, key);
    let context = around;
    const requestId = isOutside(context) ? requestIdOf(node) : undefined;
    if (requestId !== undefined) {
      context.exchange.requestId = requestId;
      context.exchange.outerId ??= requestId;
    }
    if ((match?.is === "reply" || match?.is === "event") && context.message === undefined) {
      context.exchange.replyParts ??= [];
      context.exchange.replyParts.push(node);
    }
    if (match?.is === "reply") {
      context = { ...enterResponse(context), inMessage: true };
    } else if (match?.is === "parts" || match?.is === "exchange") {
      this.visitParts(match, context);
      return;
    } else if (match?.is === "namespace") {
      context = { ...context, namespace: match.name };
    } else if (match?.is === "event") {
      context = enterResponse(context);
      const joiner = this.streams.joinerFor(match.join, context.exchange.requestId);
      keepJoined(this.streams.marked(joiner.push(node, this.site)), context);
      if (!match.holdsDefinitions) return;
      context = { ...context, inEvent: true, inMessage: true };
    } else if (match && match.is !== "text") {
      if (match.is !== "opaque") keep(match, this.site(), context);
      return;
    } else if (!context.inMessage && "role" in node && ("content" in node || "parts" in node)) {
      context = { ...context, inMessage: true };
    }

    const { calls, texts } = context.exchange;
    const [callsBefore, textsBefore] = [calls.length, texts.length];
    const model = this.formats.modelOf(node);
    if (model !== undefined) {
      context.exchange.otherModel = model;
      // A response often renames the model, so the name around it stands.
      if (!context.inResponse || context.model === undefined) context = { ...context, model };
    }
    if (match && "text" in match && match.text && context.message === undefined) {
      keep({ is: "text", text: match.text }, this.site(), context);
    }
    const ownTexts = texts.length;
    if (isOutside(context) && isPlainRequest(node, key)) context.exchange.request ??= node;
    for (const name in node) {
      const child = this.formats.childToScan(node, name, context);
      if (!child) continue;
      if (name === "request" && isObject(child))
        context.exchange.requestModel ??= this.formats.modelOf(child);
      if (isOutside(context) && !context.exchange.conversation && isConversation(name, child)) {
        const task = taskIn(node);
        const isWhole = isTranscript(name, child) || task?.passed !== undefined;
        Object.assign(context.exchange, { request: node, task, isTranscript: isWhole });
      }
      this.path.push(name);
      if (isOutside(context) && isExchange(child)) {
        this.scanExchange(child, name, context.model);
      } else {
        this.visit(child, name, RESPONSE_KEYS.has(name) ? enterResponse(context) : context);
      }
      this.path.pop();
    }
    if (match?.is !== "reply") return;
    // The message inside it may pass for another API's, with the same text and no ending.
    if (match.text) texts.length = ownTexts;
    match.end?.(calls.slice(callsBefore));
    for (const text of texts.slice(textsBefore)) {
      text.ending = match.ending ?? text.ending;
      text.announcesCall ||= match.announcesCall;
    }
  }

  private visitParts(match: PartsMatch, around: ScanContext): void {
    const { model, ending, conversation, tokens, spanId, task, isTranscript } = match;
    let context = around;
    if (match.is === "exchange") {
      const own = { conversation, tokens, spanId, task, isTranscript, requestModel: model };
      context = contextOf({ ...emptyExchange(), ...own, site: this.site() }, model);
      this.exchanges.push(context.exchange);
    } else if (model !== undefined && (!around.inResponse || around.model === undefined)) {
      context = { ...around, model };
    }
    const { exchange } = context;
    const before = exchange.calls.length;
    for (const part of match.parts) this.visitPart(part, context);
    const own = exchange.calls
      .slice(before)
      .filter(({ message, alternative }) => message === context.message && !alternative);
    if (ending) endCalls(own, ending);
    if (match.is !== "exchange") return;
    // There was a request, though the log does not hold it as it was sent.
    exchange.request ??= {};
    dropCopies(exchange.calls);
  }

  private visitPart(part: Part, around: ScanContext): void {
    const { at, message, inResponse, rebuilt } = part;
    let context = inResponse ? enterResponse(around) : around;
    if (message !== undefined) context = { ...context, message, inMessage: true };
    const { calls } = context.exchange;
    const before = calls.length;
    this.path.push(...at);
    if (!("match" in part)) this.visit(part.value, part.key, context);
    else if (part.match)
      keep(part.match, this.site(), part.match.is === "text" ? enterResponse(context) : context);
    this.path.length -= at.length;
    if (rebuilt) for (const call of calls.slice(before)) call.argumentsAt = undefined;
  }

  private readonly site = (): Site => ({ origin: this.origin, path: this.path.slice() });
}
