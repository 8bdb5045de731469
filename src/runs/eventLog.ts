import { basename } from "node:path";
import type { EventGroup } from "./eventGroup";
import { EventIndex } from "./eventIndex";
import { GrowingLog } from "./growingLog";

export const EVENTS_FILE = "events.jsonl";

/** A run's events file, or a log of detail lines. */
export class EventLog extends GrowingLog<EventIndex> {
  constructor(path: string) {
    super(path, "events", () => new EventIndex(basename(path) === EVENTS_FILE));
  }

  get groups(): readonly EventGroup[] {
    return this.index.groups;
  }
}
