import { parseJson } from "../core/json";
import { causeOf } from "../io/problem";
import { decode } from "../io/text";
import { nestsTooDeep, TOO_DEEP } from "../json/nesting";
import type { EventGroup, IndexedEvent, LinePlace } from "./eventGroup";
import { detailOfEvent, type EventLine, readEventLine } from "./eventLine";
import { type EventId, type FollowUp, readFollowUp } from "./follow/followUp";
import { addFollowUp } from "./follow/sequel";
import type { LineIndex } from "./growingLog";
import { loggedEvents } from "./loggedEvents";
import { readTime } from "./runFile";

/** Every event and follow-up has this in its type, or else in its detail line. */
const MARK = /[-_]input[-_]/;

/** Collects the tool-input events of a file. Only lines that may be one are parsed. */
export class EventIndex implements LineIndex {
  readonly groups: EventGroup[] = [];
  /** The last event so far with each id. */
  readonly byId = new Map<EventId | undefined, IndexedEvent>();
  private readonly byKey = new Map<string, EventGroup>();

  /** `jsonOnly`: a line that is neither JSON nor a detail line is a problem, as it is not in a stderr log. */
  constructor(private readonly jsonOnly: boolean) {}

  addLine(bytes: Buffer, at: LinePlace, ended: boolean): string | undefined {
    if (ended && !this.needsParsing(bytes.toString())) return undefined;
    let text: string;
    try {
      text = decode(bytes).trim();
    } catch (error) {
      return this.jsonOnly ? causeOf(error) : undefined;
    }
    if (text === "") return undefined;
    const isJson = text.startsWith("{");
    if (isJson && nestsTooDeep(text)) return TOO_DEEP;
    const parsed = isJson ? parseJson(text) : undefined;
    const followUp = readFollowUp(parsed);
    if (followUp) return void this.follow(followUp, at);
    const event = readEventLine(parsed);
    if (event) return void this.add(event, at);
    // In events.jsonl, a detail line inside another event is only quoted.
    const events = isJson && this.jsonOnly ? [] : loggedEvents(text);
    const added = events.filter((logged) => this.add(logged, at)).length > 0;
    return added || parsed !== undefined || !this.jsonOnly ? undefined : "it is not a JSON object";
  }

  private needsParsing(text: string): boolean {
    const looksWhole = text.startsWith("{") && text.trimEnd().endsWith("}");
    return MARK.test(text) || (this.jsonOnly && !looksWhole);
  }

  private add(event: EventLine, { line, offset, length }: LinePlace): boolean {
    const group = this.groupOf(event);
    if (!group) return false;
    const { eventId, captured, cutOff } = event;
    const time = readTime(event.time);
    const place = { line, offset, length, eventId, time, captured, cutOff, sequel: undefined };
    group.events.push(place);
    if (eventId !== undefined) this.byId.set(eventId, { group, place });
    return true;
  }

  private follow(followUp: FollowUp, at: LinePlace): void {
    const event = this.byId.get(followUp.follows);
    if (event) addFollowUp(event, followUp, at, this.byId.get(followUp.nextEvent));
  }

  private groupOf(event: EventLine): EventGroup | undefined {
    const { agentId, step, workerRun } = event;
    const outcome = event.outcome ?? detailOfEvent(event)?.outcome;
    const key = JSON.stringify([outcome, event.detail, agentId, step, workerRun]);
    const known = this.byKey.get(key);
    if (known) return known;
    const detail = detailOfEvent(event);
    if (!detail) return undefined;
    const group = { detail, agentId, step, workerRun, events: [] };
    this.groups.push(group);
    this.byKey.set(key, group);
    return group;
  }
}
