import { Recent } from "../../core/collections";
import { equalJson } from "../../core/json";
import { type Exchange, emptyExchange, holdsReply } from "../../formats/exchange";
import type { Site } from "../../formats/format";
import { type Message, messagesIn } from "../../formats/messages";
import { recordOf } from "../../project/definition";

/** A request that may be under way. */
interface Open {
  request: Exchange;
  /** The first of a row of equal requests. */
  original: Exchange;
  lastSaid: Message[];
  /** How often another conversation has gone on since. */
  overtaken: number;
}

/** The text of the requests that are kept for their replies. */
const KEPT_LENGTH = 8e6;
/** What an entry takes beside that. */
const ENTRY_LENGTH = 1000;
const MAX_OPEN = 64;
/** Past this, a request has had no reply, as after a crash. */
const MAX_OVERTAKEN = 8;

/** Tells which request a reply answers, in a log that has them in records of their own. */
export class RequestPairing {
  private readonly byId = new Recent<string | undefined, Exchange>(KEPT_LENGTH);
  private open: Open[] = [];
  /** How many of those have had a reply that could have been another's. */
  private unplaced = 0;
  /** The log has shown two such replies in a row, so a request may only be slow. */
  private isMixed = false;
  /** What a reply answers while none is open, since a stream may go on after its end. */
  private latest: Exchange | undefined;
  private justAnswered: Exchange | undefined;
  /** The last few whose streams have begun and not ended. */
  private readonly streaming = new Set<Exchange>();

  /** Of several requests under way, the last that offers tools. */
  get lastWithTools(): Exchange | undefined {
    return this.open.findLast(offersTools)?.request;
  }

  /** The request whose stream can go no further: this is its error, or the agent has asked anew. */
  brokenOffBy(exchange: Exchange): Exchange | undefined {
    const { request, error } = exchange;
    // An error with a status comes in place of a stream.
    if (!request) return error && !error.status ? this.requestOf(exchange) : undefined;
    const [only, other] = this.open;
    // Where requests have ids, one like it may be another run of the same task.
    if (!only || other || only.request.requestId !== undefined) return undefined;
    const isAskedAnew = continues(only, exchange) || equalJson(only.request.request, request);
    return isAskedAnew ? only.request : undefined;
  }

  /** Takes each exchange in turn. A reply gets its request and, if an id ties them, that one's model and tools. */
  pair(exchange: Exchange): void {
    if (exchange.request) this.addRequest(exchange);
    else this.addReply(exchange);
  }

  private addRequest(exchange: Exchange): void {
    const { request, requestId, conversation, definitions, hasResponse, error } = exchange;
    const isOver = hasResponse || error !== undefined || exchange.isTranscript;
    // One that failed may be tried again, and only its reply logged.
    const mayGetReply = !isOver || error !== undefined;
    this.justAnswered = undefined;
    const last = this.open.at(-1);
    const copied = equalJson(last?.request.request, request) ? last : undefined;
    // A log may show a request as it is sent, and again with its outcome.
    if (isOver) this.close((open) => open === copied);
    this.closeEarlierTurns(exchange);

    if (this.open.length === 0) this.latest = mayGetReply ? exchange : undefined;
    // A bare prompt may be for an embedding, whose response is no reply.
    if (!isOver && (conversation || definitions.length > 0)) {
      const [original, lastSaid] = [copied?.original ?? exchange, messagesIn(conversation?.at(-1))];
      this.open.push({ request: exchange, original, lastSaid, overtaken: 0 });
    }
    const [oldest] = this.open;
    if (this.open.length > MAX_OPEN) this.closeAnswered((open) => open === oldest);

    const site = siteOf(exchange);
    const length = ENTRY_LENGTH + (site ? recordOf(site).text.length : 0);
    if (requestId !== undefined && mayGetReply) this.byId.set(requestId, exchange, length);
  }

  private closeEarlierTurns(later: Exchange): void {
    const hasGoneOn = this.closeAnswered((open) => continues(open, later));
    if (hasGoneOn && !this.isMixed) this.close((open) => ++open.overtaken > MAX_OVERTAKEN);
  }

  private addReply(exchange: Exchange): void {
    const { requestId, error, requestModel, otherModel = requestModel } = exchange;
    const named = this.namedBy(exchange);
    const isWhole = holdsReply(exchange) || error !== undefined;
    // A stream's usage may come in one more event.
    const trailed = !isWhole && !requestId && this.justAnswered;
    const answers = exchange.answers ?? (trailed || this.requestOf(exchange));
    exchange.answers = answers;
    this.justAnswered = isWhole ? answers : undefined;
    if (isWhole) this.noteAnswered(exchange);
    else if (exchange.replyParts && this.open.some(({ request }) => request === answers))
      this.noteStreaming(answers);

    if (named) {
      exchange.requestModel ??= named.requestModel ?? named.otherModel;
      if (named.definitions.length > 0) exchange.definitions = named.definitions;
    } else if (requestId !== undefined && otherModel) {
      // With no request in the log, a stream's first event names the model.
      this.byId.set(requestId, { ...emptyExchange(), requestModel, otherModel }, ENTRY_LENGTH);
    }
  }

  private noteStreaming(request: Exchange | undefined): void {
    const [oldest] = this.streaming;
    if (request && this.streaming.add(request).size > MAX_OPEN && oldest)
      this.streaming.delete(oldest);
  }

  private noteAnswered({ answers, requestId }: Exchange): void {
    if (answers) {
      this.close(({ request }) => request === answers);
      this.streaming.delete(answers);
      this.latest = answers;
    } else if (!requestId || this.open.some(({ request }) => !request.requestId)) {
      this.unplaced++;
      this.isMixed ||= this.unplaced > 1;
      this.close(() => false);
    }
  }

  private namedBy({ requestId, outerId }: Exchange): Exchange | undefined {
    return this.byId.get(requestId) ?? this.byId.get(outerId);
  }

  /** The one that its id names, or else the only one under way that it can answer. */
  private requestOf(reply: Exchange): Exchange | undefined {
    const named = this.namedBy(reply);
    if (named?.request) return named;
    const { calls, texts, streamEnding, requestId, error } = reply;
    // A stream that never ended is given late, so it goes by where it began.
    const began = streamEnding === "unfinished" && (texts[0] ?? calls[0])?.site;
    if (began && !reply.replyParts)
      return [...this.streaming].findLast((request) => isBefore(siteOf(request), began));
    const { open } = this;
    const fitting = calls.length > 0 && open.some(offersTools) ? open.filter(offersTools) : open;
    const last = fitting.at(-1);
    const request = last?.request ?? this.latest;
    // The id in an error may be the provider's.
    const isOthers = requestId !== undefined && request?.requestId !== undefined && !error;
    const isAlone = fitting.every(({ original }) => original === last?.original);
    return isAlone && !isOthers ? request : undefined;
  }

  /** For those that have had their replies, which may be among the unplaced. False if there are none. */
  private closeAnswered(isAnswered: (open: Open) => boolean): boolean {
    const answered = this.open.filter(isAnswered);
    this.unplaced = Math.max(0, this.unplaced - answered.length);
    this.close((open) => answered.includes(open));
    return answered.length > 0;
  }

  private close(isClosed: (open: Open) => boolean): void {
    this.open = this.open.filter((open) => !isClosed(open));
    if (this.unplaced > 0 && this.unplaced >= this.open.length)
      [this.open, this.unplaced, this.latest] = [[], 0, undefined];
  }
}

function offersTools({ request }: Open): boolean {
  return request.definitions.length > 0;
}

/** Whether the later request has more after the last message of the earlier. */
function continues({ request, lastSaid }: Open, { conversation = [] }: Exchange): boolean {
  const length = request.conversation?.length ?? 0;
  if (lastSaid.length === 0 || length >= conversation.length) return false;
  return equalJson(lastSaid, messagesIn(conversation[length - 1]));
}

function siteOf({ site, definitions }: Exchange): Site | undefined {
  return site ?? definitions[0]?.site;
}

/** By their lines or, in a list of records, by their places in it. */
function isBefore(first: Site | undefined, other: Site): boolean {
  if (!first) return false;
  return first.origin === other.origin
    ? Number(first.path[0]) < Number(other.path[0])
    : recordOf(first).firstLine < recordOf(other).firstLine;
}
