import { Recent } from "../../core/collections";
import { equalJson } from "../../core/json";
import { type Exchange, emptyExchange, holdsReply } from "../../formats/exchange";
import { messagesIn } from "../../formats/messages";
import { recordOf } from "../../project/definition";

/** The text of the requests that are kept for their replies. */
const KEPT_LENGTH = 8e6;
/** What an entry takes beside that. */
const ENTRY_LENGTH = 1000;
const MAX_OPEN = 16;
/** A request has had no reply once another conversation has gone on so often, as after a crash. */
const MAX_OVERTAKEN = 2;

/** Tells which request a reply answers, in a log that has them in records of their own. */
export class RequestPairing {
  private readonly byId = new Recent<string | undefined, Exchange>(KEPT_LENGTH);
  /** The requests that may be under way, and how often each was overtaken. */
  private readonly open = new Map<Exchange, number>();
  /** How many of those have had a reply that could have been another's. */
  private unplaced = 0;
  /** The log has shown two such replies in a row, so a request may only be slow. */
  private isMixed = false;
  /** What a reply answers while none is open, since a stream may go on after its end. */
  private latest: Exchange | undefined;

  /** Of several requests under way, the last that offers tools. */
  get lastWithTools(): Exchange | undefined {
    return [...this.open.keys()].findLast(offersTools);
  }

  /** The request whose stream can go no further: this is its error, or the agent has asked anew. */
  brokenOffBy(exchange: Exchange): Exchange | undefined {
    if (!exchange.request) return exchange.error && this.requestOf(exchange);
    const [only] = this.open.keys();
    // Where requests have ids, one like it may be another run of the same task.
    if (!only || this.open.size > 1 || only.requestId !== undefined) return undefined;
    return equalJson(only.request, exchange.request) || continues(only, exchange)
      ? only
      : undefined;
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
    // A log may show a request as it is sent, and again with its outcome.
    const copy = isOver && [...this.open.keys()].find((open) => equalJson(open.request, request));
    if (copy) this.close(copy);
    this.closeEarlierTurns(exchange);

    if (this.open.size === 0) this.latest = mayGetReply ? exchange : undefined;
    // A bare prompt may be for an embedding, whose response is no reply.
    if (!isOver && (conversation || offersTools(exchange))) this.open.set(exchange, 0);
    if (this.open.size > MAX_OPEN) this.close(...[...this.open.keys()].slice(0, 1));

    const { site = definitions[0]?.site } = exchange;
    const length = ENTRY_LENGTH + (site ? recordOf(site).text.length : 0);
    if (requestId !== undefined && mayGetReply) this.byId.set(requestId, exchange, length);
  }

  private closeEarlierTurns(later: Exchange): void {
    const earlier = [...this.open.keys()].filter((open) => continues(open, later));
    if (earlier.length === 0) return;
    this.unplaced = Math.max(0, this.unplaced - earlier.length);
    this.close(...earlier);
    for (const [other, times] of this.isMixed ? [] : this.open) {
      if (times + 1 < MAX_OVERTAKEN) this.open.set(other, times + 1);
      else this.close(other);
    }
  }

  private addReply(exchange: Exchange): void {
    const { requestId, error, requestModel, otherModel = requestModel } = exchange;
    const named = this.namedBy(exchange);
    exchange.answers = this.requestOf(exchange);
    if (holdsReply(exchange) || error) this.noteAnswered(exchange);

    if (named) {
      exchange.requestModel ??= named.requestModel ?? named.otherModel;
      if (named.definitions.length > 0) exchange.definitions = named.definitions;
    } else if (requestId !== undefined && otherModel) {
      // With no request in the log, a stream's first event names the model.
      this.byId.set(requestId, { ...emptyExchange(), requestModel, otherModel }, ENTRY_LENGTH);
    }
  }

  private noteAnswered({ answers, requestId }: Exchange): void {
    if (answers) {
      this.close(answers);
      this.latest = answers;
    } else if (!requestId || [...this.open.keys()].some((open) => !open.requestId)) {
      this.unplaced++;
      this.isMixed ||= this.unplaced > 1;
      this.close();
    }
  }

  private namedBy({ requestId, outerId }: Exchange): Exchange | undefined {
    return this.byId.get(requestId) ?? this.byId.get(outerId);
  }

  /** The one that its id names, or else the only one under way that it can answer. */
  private requestOf(reply: Exchange): Exchange | undefined {
    const named = this.namedBy(reply);
    if (named?.request) return named;
    const open = [...this.open.keys()];
    const fitting =
      reply.calls.length > 0 && open.some(offersTools) ? open.filter(offersTools) : open;
    const last = fitting.at(-1) ?? this.latest;
    // The id in an error may be the provider's.
    const isOthers = reply.requestId !== undefined && last?.requestId !== undefined && !reply.error;
    const isAlone = fitting.every(({ request }) => equalJson(request, last?.request));
    return isAlone && !isOthers ? last : undefined;
  }

  private close(...requests: Exchange[]): void {
    for (const request of requests) this.open.delete(request);
    if (this.unplaced === 0 || this.unplaced < this.open.size) return;
    this.open.clear();
    [this.unplaced, this.latest] = [0, undefined];
  }
}

function offersTools({ definitions }: Exchange): boolean {
  return definitions.length > 0;
}

/** Whether the later request has more after the last message of the earlier. */
function continues(
  { conversation: before = [] }: Exchange,
  { conversation = [] }: Exchange,
): boolean {
  const said = before.length < conversation.length ? messagesIn(before.at(-1)) : [];
  return said.length > 0 && equalJson(said, messagesIn(conversation[before.length - 1]));
}
