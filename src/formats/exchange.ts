import type { JsonObject } from "../core/json";
import type { FoundCall, LoggedTurn, ReplyText, Site, Streamed, WrittenDefinition } from "./format";

/** What one request, one response, or a record with both holds. */
export interface Exchange {
  /** The request's list of messages. */
  conversation: readonly unknown[] | undefined;
  hasResponse: boolean;
  /** Its place, where it is a whole item of a list of records. */
  item?: number;
  /** It holds an error in place of a reply. */
  hasFailed?: boolean;
  /** What its log calls the request, where that is spread over several records. */
  requestId: string | undefined;
  requestModel: string | undefined;
  /** The last model named anywhere else in it. */
  otherModel: string | undefined;
  calls: FoundCall[];
  definitions: FoundDefinition[];
  /** The object that holds `conversation`, or a prompt in its place. */
  request: JsonObject | undefined;
  texts: FoundText[];
  /** The streams that end here. */
  streamed?: Streamed[];
  /** Of its reply, where the log has them apart from that. */
  tokens?: number;
  /** The replies that begin here, in an agent's session. */
  turns: LoggedTurn[];
}

export interface FoundText extends ReplyText {
  site: Site;
  turn?: LoggedTurn;
}

export interface FoundDefinition {
  definition: WrittenDefinition;
  site: Site;
  inResponse: boolean;
}

export function emptyExchange(): Exchange {
  return {
    conversation: undefined,
    hasResponse: false,
    requestId: undefined,
    requestModel: undefined,
    otherModel: undefined,
    calls: [],
    definitions: [],
    request: undefined,
    texts: [],
    turns: [],
  };
}
