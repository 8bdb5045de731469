import { isObject, type JsonObject } from "../../core/json";
import { RESULTS, type Result } from "../../formats/results";

/**
 * It must not hold `tool-input`, by which people grep for events. It does hold `-input-`, by which
 * the index finds its lines.
 */
export const FOLLOW_UP_TYPE = "worker:bad-input-follow-up";

const REFUSAL_ENDINGS = ["recovered", "refused-again", "abandoned", "unknown"] as const;

/** How a refusal ended. */
export type RefusalEnding = (typeof REFUSAL_ENDINGS)[number];

/** What the model spent from a refusal up to its next call, as far as the source says. */
export interface Cost {
  turns?: number;
  tokens?: number;
  seconds?: number;
}

/** A request that the proxy sent of its own accord. */
export interface Retry extends Pick<Cost, "tokens"> {
  /** The status with which the endpoint rejected it. */
  rejected?: number;
  /** Where it stands for all the retries of one reply: how many of them were not rejected. */
  count?: number;
}

/** Toolmend numbers its events. Another harness may name them. */
export type EventId = number | string;

/** What one line adds to an event. A later ending replaces an earlier one. */
export interface FollowUp extends Cost {
  /** The event's `eventId`. */
  follows: EventId;
  ending?: RefusalEnding;
  /** The number of parallel refusals that had this same cost, if several did. */
  sharedBy?: number;
  /** The `eventId` of the next call, if it has an event of its own. */
  nextEvent?: EventId;
  /** Of the event's own call. */
  result?: Result;
  nextResult?: Result;
  /** The proxy asked the model again. Of a reply's refusals, only the first has this. */
  retry?: Retry;
}

/** Undefined for any other line. What a later release may write, and this cannot read, is left out. */
export function readFollowUp(line: unknown): FollowUp | undefined {
  if (!isFollowUp(line) || !isEventId(line.follows)) return undefined;
  return {
    follows: line.follows,
    ending: REFUSAL_ENDINGS.find((ending) => ending === line.ending),
    turns: amount(line.turns),
    tokens: amount(line.tokens),
    seconds: amount(line.seconds),
    sharedBy: amount(line.sharedBy),
    nextEvent: isEventId(line.nextEvent) ? line.nextEvent : undefined,
    result: RESULTS.find((result) => result === line.result),
    nextResult: RESULTS.find((result) => result === line.nextResult),
    retry: isObject(line.retry)
      ? {
          tokens: amount(line.retry.tokens),
          rejected: amount(line.retry.rejected),
          count: amount(line.retry.count),
        }
      : undefined,
  };
}

export function isFollowUp(line: unknown): line is JsonObject {
  return isObject(line) && line.type === FOLLOW_UP_TYPE;
}

export function isEventId(value: unknown): value is EventId {
  return typeof value === "number" || typeof value === "string";
}

/** The line's text. Not even its arguments may match the greps for events and for detail lines. */
export function followUpText(line: object): string {
  return JSON.stringify(line)
    .replaceAll("tool-input", "tool\\u002dinput")
    .replaceAll("tool_input", "tool\\u005finput");
}

function amount(value: unknown): number | undefined {
  return typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : undefined;
}
