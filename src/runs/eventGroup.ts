import type { CutOff } from "../core/types";
import type { Detail } from "./detailLine";
import type { EventId } from "./follow/followUp";
import type { Sequel } from "./follow/sequel";

/** The events of one worker that have the same detail line. */
export interface EventGroup {
  detail: Detail;
  agentId: string | undefined;
  step: string | undefined;
  workerRun: number | undefined;
  events: EventPlace[];
}

export interface LinePlace {
  /** Counted from 1. */
  line: number;
  offset: number;
  length: number;
}

/** Where to find an event again. Its text is not kept. */
export interface EventPlace extends LinePlace {
  eventId: EventId | undefined;
  /** In milliseconds. */
  time: number | undefined;
  captured: boolean;
  /** Why the reply ended in its call, where the event says. */
  cutOff: CutOff | undefined;
  /** Undefined until a follow-up names the event. */
  sequel: Sequel | undefined;
}

export interface IndexedEvent {
  group: EventGroup;
  place: EventPlace;
}
