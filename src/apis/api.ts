import type { JsonObject } from "../core/json";
import type { ToolCall } from "../core/types";
import type { Format } from "../formats/format";
import type { LazyBody } from "../proxy/lazyBody";
import type { ToolResult } from "./provider";

/** How one API's replies are held back and rewritten. `formats/` reads their calls. */
export interface Wire {
  path: RegExp;
  format: Format;
  turn(reply: object, calls: readonly ToolCall[], prose: string | undefined): unknown[];
  answers(results: readonly ToolResult[]): unknown[];
  /** The request's key for its history. */
  history: string;
  /**
   * An event that says nothing, if one can stand here. An agent's idle timer may count only events, as
   * Codex's and Qwen Code's do, and so not a comment.
   */
  keepAlive(soFar: SoFar, request: LazyBody): JsonObject | undefined;
  flowOf(event: JsonObject): Flow;
  /** Of a stream's events or, with the `text` that it was parsed from, of a whole reply. */
  summarize(events: readonly JsonObject[], text: string | undefined, isOver?: boolean): Summary;
  /** Fewer events of a stream that hold the same calls. */
  shorten?(events: readonly JsonObject[]): JsonObject[];
  idOf(entry: JsonObject): { id: unknown } | undefined;
  /** An entry with this call in it, and whatever else `entry` had. */
  entryFor(call: ToolCall, text: string, entry: JsonObject): JsonObject;
  rewriteWhole(reply: JsonObject, plan: Plan): JsonObject;
  /** What follows the first `passed` of a stream's events, which the agent already has. */
  rewriteTail(events: readonly JsonObject[], passed: number, plan: Plan): JsonObject[];
}

/**
 * When an event may go to the agent: once its `text` is known to start no call, with the text that
 * it `opens`, or at the end, since it is part of a `call` or an `ending`, or is the `last` of all.
 */
export type Flow = { text: string } | "now" | "opens" | "call" | "ending" | "last" | "keep-alive";

/** The last event that the agent has, and the first that it has not. */
export type SoFar = Record<"passed" | "held", JsonObject | undefined>;

export interface Summary {
  /** The calls in the API's own form, joined as a plain client would. */
  entries: JsonObject[];
  /** The arguments of each function call among them, as text. */
  texts: unknown[];
  answer: string;
  /** The fields that say how it ended. Undefined if it broke off, or ended in an error. */
  stop: JsonObject | undefined;
  usage: unknown;
  /** It cannot be rewritten, as with several choices. */
  isForeign: boolean;
  /** It holds what a retry could not keep: signed reasoning, or calls that are not functions. */
  isBound: boolean;
  /** The server keeps it, and would not know of a change. */
  isStored?: boolean;
  /** The names of its calls that are not to functions. */
  others: string[];
}

/** What a reply is to become. */
export interface Plan {
  /** They take the places of the reply's own calls, in order. */
  entries: readonly JsonObject[];
  /** How much of the reply's text stays. */
  keep: number;
  moreText: string;
  stop: JsonObject | undefined;
  /** Its calls were in its text, or a cut-off call has gone, and the ending must say so. */
  endsAs: "calls" | "cut-off" | undefined;
  /** Of the retry whose calls end this stream. Never a sum: an agent takes it for the size of its history. */
  usage: unknown;
}

/** Takes a text's pieces in order, and gives what is left of each within its first `keep` characters. */
export function cutter(keep: number): (piece: unknown) => string {
  let room = keep;
  return (piece) => {
    const kept = typeof piece === "string" ? piece.slice(0, room) : "";
    room -= kept.length;
    return kept;
  };
}

/** Blocks with `entries` in the places of the calls, and `more` before the first of them. */
export function fillPlaces(
  blocks: readonly JsonObject[],
  isCall: (block: JsonObject) => boolean,
  more: readonly JsonObject[],
  entries: readonly JsonObject[],
): JsonObject[] {
  const [before, pending] = [[...more], [...entries]];
  const filled = blocks.flatMap((block) =>
    isCall(block) ? [...before.splice(0), ...pending.splice(0, 1)] : [block],
  );
  return [...filled, ...before, ...pending];
}
