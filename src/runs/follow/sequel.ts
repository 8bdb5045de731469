import type { Result } from "../../formats/results";
import type { EventPlace, IndexedEvent, LinePlace } from "../eventGroup";
import type { Cost, FollowUp, RefusalEnding, Retry } from "./followUp";

/** What followed an event, put together from its follow-ups. Each part has the line that says it. */
export interface Sequel {
  end?: Cost & {
    ending: RefusalEnding;
    sharedBy: number;
    /** The next call, if it has an event of its own. Otherwise it is in the line. */
    next: IndexedEvent | undefined;
    at: LinePlace;
  };
  result?: { is: Result; at: LinePlace };
  nextResult?: { is: Result; at: LinePlace };
  retry?: Retry;
  /** The refusal that this event's call was the next call after. */
  previous?: IndexedEvent;
  /** Shared by refusals that had the same fault, one after another. */
  streak?: { length: number };
}

/** The same fault this many times running is a loop. */
const LOOP = 3;

/** Adds what the line `at` says to the event's sequel. `named` is the event of its `nextEvent`. */
export function addFollowUp(
  event: IndexedEvent,
  { ending, result, nextResult, retry, turns, tokens, seconds, sharedBy }: FollowUp,
  at: LinePlace,
  named: IndexedEvent | undefined,
): void {
  if (retry) sequelOf(event).retry = retry;
  if (result) sequelOf(event).result = { is: result, at };
  if (nextResult) sequelOf(event).nextResult = { is: nextResult, at };
  if (!ending || event.group.detail.outcome !== "invalid") return;
  // Steps lead only down the file, so an edited one cannot make them go round.
  const next = named && named.place.line > event.place.line ? named : undefined;
  sequelOf(event).end = { ending, turns, tokens, seconds, sharedBy: sharedBy || 1, next, at };
  if (next) link(event, next);
}

function link(event: IndexedEvent, next: IndexedEvent): void {
  const [earlier, later] = [sequelOf(event), sequelOf(next)];
  later.previous ??= event;
  if (later.streak || !haveSameFault(event, next)) return;
  earlier.streak ??= { length: 1 };
  earlier.streak.length++;
  later.streak = earlier.streak;
  later.previous = event;
}

function sequelOf({ place }: IndexedEvent): Sequel {
  place.sequel ??= {};
  return place.sequel;
}

export function refusalEndingOf({ sequel }: EventPlace): RefusalEnding {
  return sequel?.end?.ending ?? "unknown";
}

/** The length of the loop that an event is in, if it is in one. */
export function loopOf(sequel: Sequel | undefined): number | undefined {
  const length = sequel?.streak?.length ?? 0;
  return length >= LOOP ? length : undefined;
}

function haveSameFault(event: IndexedEvent, other: IndexedEvent): boolean {
  // A user who stops a model three times has not caught it in a loop.
  if (event.group.detail.reason === "aborted") return false;
  return event.group === other.group || faultOf(event) === faultOf(other);
}

function faultOf({ group: { detail } }: IndexedEvent): string {
  return JSON.stringify([detail.outcome, detail.tool, detail.reason, detail.fields]);
}
