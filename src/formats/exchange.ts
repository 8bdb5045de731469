import type { JsonObject } from "../core/json";
import type { Ending } from "./endings";
import type { FoundCall, LoggedTurn, ReplyText, Site, Streamed, WrittenDefinition } from "./format";
import type { Message, Words } from "./messages";
import type { Task } from "./task";

/** What one request, one response, or a record with both holds. */
export interface Exchange {
  /** The request's list of messages. */
  conversation: readonly unknown[] | undefined;
  /** Where that list is, or else the object that it was read from. */
  site?: Site;
  /** The list is a whole conversation, whatever it ends in, and was no request. */
  isTranscript?: boolean;
  task?: Task;
  hasResponse: boolean;
  /** Its place, where it is a whole item of a list of records. */
  item?: number;
  /** What it holds in place of a reply. */
  error?: Words;
  /** What its log calls the request, where that is spread over several records. */
  requestId: string | undefined;
  /** The outermost such id, since a provider may put one of its own in a body. */
  outerId?: string;
  /** Of a reply that is logged apart from its request: that request, if the log shows which it is. */
  answers?: Exchange;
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
  /** How the first of them did. */
  streamEnding?: Ending;
  /** Its reply, or the events of it that it has. */
  replyParts?: JsonObject[];
  /** Where a reply that it holds as a string first cannot be read. */
  lostEvent?: Site;
  /** Of its reply, where the log has them apart from that. */
  tokens?: number;
  /** Of the span that traced it. */
  spanId?: string;
  /** In an agent's session: the replies that begin here, and the messages between them. */
  entries: SessionEntry[];
}

export interface SessionEntry {
  entry: LoggedTurn | Message | Task;
  site: Site;
  /** Tells apart the conversations of one file. */
  session: string;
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

/** A stream takes many records, and only its last gives its calls and its text. */
export function holdsReply({ calls, texts }: Exchange): boolean {
  return texts.length > 0 || calls.some(({ message }) => message === undefined);
}

/** Of the request's own object, if it offers tools. */
export function siteOfRequest({ definitions: [first] }: Exchange): Site | undefined {
  const path = first?.site.path ?? [];
  return first && { ...first.site, path: path.slice(0, path.lastIndexOf("tools")) };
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
    entries: [],
  };
}
