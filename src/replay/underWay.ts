import { equalJson } from "../core/json";
import { type Exchange, holdsReply } from "../formats/exchange";
import { cutBack, type WholeRequest } from "./request";

const MAX_KEPT = 64;

/** Tells which request a reply answers, in a log that has each on a line of its own. */
export class RequestsUnderWay {
  /** Those that the log gives an id, which their responses have too. */
  private readonly named = new Map<string, WholeRequest | undefined>();
  private readonly recent: WholeRequest[] = [];
  private unanswered = 0;
  /** What was sent since no request was under way, unless that was two different things. */
  private only: WholeRequest | undefined;

  /** Takes each exchange in turn, with the request that it holds. Undefined where nothing tells. */
  answeredBy(exchange: Exchange, own: WholeRequest | undefined): WholeRequest | undefined {
    const { request, hasResponse, requestId } = exchange;
    if (request) {
      if (!hasResponse) this.start(own, requestId);
      return own;
    }
    if (holdsReply(exchange) || exchange.error) this.unanswered = Math.max(0, this.unanswered - 1);
    return requestId !== undefined && this.named.size > 0 ? this.named.get(requestId) : this.only;
  }

  /** The request that the model answered with this message of a later one: as logged, if it is. */
  quotedIn(later: WholeRequest, message: number): WholeRequest | undefined {
    const cut = cutBack(later, message);
    if (!cut) return undefined;
    const { history } = cut.api;
    const logged = this.recent.findLast(
      ({ body }) => body.model === cut.body.model && equalJson(body[history], cut.body[history]),
    );
    return logged ?? cut;
  }

  private start(request: WholeRequest | undefined, id: string | undefined): void {
    const isAlone = this.unanswered++ === 0;
    if (isAlone) this.only = request;
    else if (!equalJson(this.only?.body, request?.body)) this.only = undefined;
    if (request && this.recent.push(request) > MAX_KEPT) this.recent.shift();
    if (id !== undefined) this.named.set(id, request);
    const [oldest = ""] = this.named.keys();
    if (this.named.size > MAX_KEPT) this.named.delete(oldest);
  }
}
