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
  private readonly byId = new Recent<string, Exchange>(KEPT_LENGTH);
  private unanswered = 0;
  /** The one request that is under way, as often as it was sent. Empty where two differ. */
  private copies: Exchange[] = [];

  /** Takes each exchange in turn. A reply gets its request and, if an id ties them, that one's model and tools. */
  pair(exchange: Exchange): void {
    const { request, hasResponse, error, isTranscript } = exchange;
    if (request && !hasResponse && !error && !isTranscript) this.addRequest(exchange);
    else if (!request) this.addReply(exchange);
    else if (this.unanswered === 0) this.copies = [];
  }

  private addRequest(exchange: Exchange): void {
    const { request, requestId, definitions, site = definitions[0]?.site } = exchange;
    const { copies } = this;
    if (this.unanswered++ === 0) this.copies = [exchange];
    else if (copies.length < MAX_COPIES && equalJson(copies[0]?.request, request))
      copies.push(exchange);
    else this.copies = [];
    const length = ENTRY_LENGTH + (site ? recordOf(site).text.length : 0);
    if (requestId !== undefined) this.byId.set(requestId, exchange, length);
  }

  private addReply(exchange: Exchange): void {
    const { requestId, error, requestModel, otherModel = requestModel } = exchange;
    const named = requestId === undefined ? undefined : this.byId.get(requestId);
    const alone = this.copies.at(-1);
    const isOthers = requestId !== undefined && alone?.requestId !== undefined;
    exchange.answers = named?.request ? named : isOthers ? undefined : alone;
    if (holdsReply(exchange) || error) {
      this.unanswered = Math.max(0, this.unanswered - 1);
      if (this.copies.length > 1) this.copies.pop();
    }
    if (named) {
      exchange.requestModel ??= named.requestModel ?? named.otherModel;
      if (named.definitions.length > 0) exchange.definitions = named.definitions;
    } else if (requestId !== undefined && otherModel) {
      // With no request in the log, a stream's first event names the model.
      this.byId.set(requestId, { ...emptyExchange(), requestModel, otherModel }, ENTRY_LENGTH);
    }
  }
}
