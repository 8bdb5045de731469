import type { JsonObject } from "../core/json";
import type { ToolCall } from "../core/types";
import type { Ending } from "../formats/endings";
import type { Dialect } from "./conversation";
import type { Framing } from "./framing";
import type { Reply } from "./reply";
import type { StoredHistory } from "./storedHistory";

/** All that the proxy and `replay` need to know of one API. */
export interface Api extends Dialect<unknown, unknown> {
  /** The end of a request's path. The groups `model` and `stream` hold what the body does not say. */
  path: RegExp;
  /** Where a request goes, given the path of a base URL. */
  pathUnder(base: string, model: string): string;
  framing: Framing;
  /** A request gets a stream unless it says otherwise. */
  streamsByDefault?: true;
  headers(key: string | undefined, version: ApiVersion): Record<string, string>;
  /** A log seldom says where a request went, but each API writes its tools, or its `reply`, in its own way. */
  isRequest(body: JsonObject, reply?: readonly JsonObject[]): boolean;
  /** The request's key for its history. */
  history: string;
  stored: StoredHistory;
  /**
   * An event that says nothing, if one can stand here. An agent's idle timer may count only events, as
   * Codex's and Qwen Code's do, and so not a comment.
   */
  keepAlive(soFar: SoFar, request: JsonObject): JsonObject | undefined;
  flowOf(event: JsonObject): Flow;
  /** A whole reply with nothing in it. */
  emptyReply(id: string, model: string): JsonObject;
  /** The events that bring a stream with these to a good end, or are all of an `empty` one. Undefined if none can. */
  closingEvents(events: readonly JsonObject[], empty: JsonObject): JsonObject[] | undefined;
  summarize(reply: Reply, received: Received): Summary;
  /** For an API that sends parsed input: each call's arguments as they were written, or "". */
  exactArguments?(received: Received, reply: Reply): string[];
  /** Of a block that is a call to a function. */
  idOf(block: JsonObject): { id: unknown } | undefined;
  /** A block with this call in it, and whatever else `block` had. It `nowLeads` if a call before it is gone. */
  blockFor(call: ToolCall, text: string, block: JsonObject, nowLeads?: boolean): JsonObject;
  rewriteWhole(reply: JsonObject, plan: Rewrite): JsonObject;
  /** What follows the first `passed` of a stream's events, which the agent already has. */
  rewriteTail(events: readonly JsonObject[], passed: number, plan: Rewrite): JsonObject[];
}

/** A prompt that its server shortened, in tokens. */
export interface CutPrompt {
  read: number;
  /** What the whole prompt has. */
  atLeast: number;
  contextSize: number | undefined;
}

/** A log does not say which version and betas of an API its requests were written for. */
export interface ApiVersion {
  version?: string;
  beta?: string;
}

/** A reply as it came: a stream's events, or one body and its `text`. */
export interface Received {
  events: JsonObject[];
  text: string | undefined;
  /** The JSON of the body, or of those of a stream's events that may hold a call. */
  callTexts?: string[];
  /** The stream came to its last frame, and did not just stop. */
  isOver?: boolean;
}

/**
 * When an event may go to the agent: once its `text` is known to start no call, with the text that
 * it `opens`, or at the end, since it is part of a `call` or an `ending`, or is the `last` of all.
 */
export type Flow = { text: string } | "now" | "opens" | "call" | "ending" | "last" | "keep-alive";

/** The last event that the agent has, and the first that it has not. */
export type SoFar = Record<"passed" | "held", JsonObject | undefined>;

/** What bears on whether a reply can be changed, or asked for again. */
export interface Summary {
  /** The blocks of the calls that the agent is to run. */
  callBlocks: JsonObject[];
  /** Its calls that are not to functions. */
  otherCalls: ToolCall[];
  /** The fields that say how it ended. Undefined if it broke off, or ended in an error. */
  stop: JsonObject | undefined;
  ending: Ending;
  /** False where it has a form of its own, such as several choices. */
  canRewrite: boolean;
  /** False where it holds what a retry could not keep, such as a signature on a call. */
  canRetry: boolean;
  /** A client that read its bytes would not get its calls, or not in the API's form. */
  isIrregular?: boolean;
  /** The server keeps it, and would not know of a call that it did not make. */
  isStored?: boolean;
  /** By which an agent may go on from it, where the server keeps it. */
  id?: unknown;
  /** Reasoning that the API wants back with the calls. */
  reasoning?: JsonObject[];
}

/** What a reply is to become. */
export interface Rewrite {
  /** They take the places of the reply's own calls, in order. */
  callBlocks: readonly JsonObject[];
  /** How much of the reply's text stays. */
  keep: number;
  moreText: string;
  /** Of the other attempts whose calls or words it has. */
  moreReasoning: readonly JsonObject[];
  stop: JsonObject | undefined;
  /** It has calls that the model did not end on, and its ending must say so. */
  endsInCalls: boolean;
  /** Of the last attempt. Never a sum: an agent takes it for the size of its history. */
  usage: JsonObject | undefined;
}
