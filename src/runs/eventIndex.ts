import { addTo } from "../core/collections";
import { parseJson } from "../core/json";
import { causeOf } from "../io/problem";
import { decode } from "../io/text";
import { nestsTooDeep, TOO_DEEP } from "../json/nesting";
import type { Detail } from "./detailLine";
import type { EventGroup, IndexedEvent, LinePlace } from "./eventGroup";
import { detailOfEvent, type EventLine, readEventLine } from "./eventLine";
import { type EventId, type FollowUp, readFollowUp } from "./follow/followUp";
import { addFollowUp } from "./follow/sequel";
import type { LineIndex } from "./growingLog";
import { loggedEvents } from "./loggedEvents";
import { readTime } from "./runFile";

/** A detail line, parsed once, with the groups of each agent that has it. */
interface Kind {
  detail: Detail;
  groups: Map<string | undefined, EventGroup[]>;
}

/** Every event and follow-up has this in its type, or else in its detail line. */
const MARK = /[-_]input[-_]/;

/** Collects the tool-input events of a file. Only lines that may be one are parsed. */
export class EventIndex implements LineIndex {
  readonly groups: EventGroup[] = [];
  /** The last event so far with each id. */
  readonly byId = new Map<EventId | undefined, IndexedEvent>();
  private readonly byDetail = new Map<string, Kind[]>();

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
    const kind = this.kindOf(event);
    if (!kind) return false;
    const { agentId, step, workerRun, eventId, captured, cutOff } = event;
    let group = kind.groups
      .get(agentId)
      ?.findLast((known) => known.step === step && known.workerRun === workerRun);
    if (!group) {
      group = { detail: kind.detail, agentId, step, workerRun, events: [] };
      this.groups.push(group);
      addTo(kind.groups, agentId, group);
    }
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

  private kindOf(event: EventLine): Kind | undefined {
    const known = this.byDetail
      .get(event.detail)
      ?.find(({ detail }) => (event.outcome ?? detail.outcome) === detail.outcome);
    if (known) return known;
    const detail = detailOfEvent(event);
    if (!detail) return undefined;
    const kind = { detail, groups: new Map() };
    addTo(this.byDetail, event.detail, kind);
    return kind;
  }
}
