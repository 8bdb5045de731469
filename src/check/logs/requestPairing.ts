import { Recent } from "../../core/collections";
import { equalJson } from "../../core/json";
import { type Exchange, emptyExchange, holdsReply } from "../../formats/exchange";
import { recordOf } from "../../project/definition";

/** The text of the requests that are kept for their replies. */
const KEPT_LENGTH = 8e6;
/** What an entry takes beside that. */
const ENTRY_LENGTH = 1000;
const MAX_COPIES = 64;

/** Tells which request a reply answers, in a log that has them in records of their own. */
export class RequestPairing {
  private readonly byId = new Recent<string | undefined, Exchange>(KEPT_LENGTH);
  private unanswered = 0;
  /** The one request that is under way, as often as it was sent. Empty where two differ. */
  private copies: Exchange[] = [];

  /** Takes each exchange in turn. A reply gets its request and, if an id ties them, that one's model and tools. */
  pair(exchange: Exchange): void {
    if (exchange.request) this.addRequest(exchange);
    else this.addReply(exchange);
  }

  private addRequest(exchange: Exchange): void {
    const { request, requestId, conversation, definitions, hasResponse, error } = exchange;
    const isCopy = equalJson(this.copies[0]?.request, request);
    const isOver = hasResponse || error !== undefined || exchange.isTranscript;
    // A bare prompt may be for an embedding, whose response is no reply.
    const isAwaited = !isOver && (conversation !== undefined || definitions.length > 0);
    // One that failed may be tried again, and only its reply logged.
    const mayGetReply = !isOver || error !== undefined;
    // A log may show a request as it is sent, and again with its outcome.
    if (isOver && isCopy) this.closeOne();

    if (this.unanswered === 0) this.copies = mayGetReply ? [exchange] : [];
    else if (isAwaited) this.copies = isCopy ? [...this.copies.slice(-MAX_COPIES), exchange] : [];
    if (isAwaited) this.unanswered++;

    const { site = definitions[0]?.site } = exchange;
    const length = ENTRY_LENGTH + (site ? recordOf(site).text.length : 0);
    if (requestId !== undefined && mayGetReply) this.byId.set(requestId, exchange, length);
  }

  private addReply(exchange: Exchange): void {
    const { requestId, outerId, error, requestModel, otherModel = requestModel } = exchange;
    const named = this.byId.get(requestId) ?? this.byId.get(outerId);
    const alone = this.copies.at(-1);
    // The id in an error may be the provider's.
    const isOthers = requestId !== undefined && alone?.requestId !== undefined && !error;
    exchange.answers = named?.request ? named : isOthers ? undefined : alone;
    if (holdsReply(exchange) || error) this.closeOne();

    if (named) {
      exchange.requestModel ??= named.requestModel ?? named.otherModel;
      if (named.definitions.length > 0) exchange.definitions = named.definitions;
    } else if (requestId !== undefined && otherModel) {
      // With no request in the log, a stream's first event names the model.
      this.byId.set(requestId, { ...emptyExchange(), requestModel, otherModel }, ENTRY_LENGTH);
    }
  }

  /** The last copy stays, since more of its reply may follow. */
  private closeOne(): void {
    this.unanswered = Math.max(0, this.unanswered - 1);
    if (this.copies.length > 1) this.copies.pop();
  }
}
