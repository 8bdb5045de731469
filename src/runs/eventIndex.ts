import { addTo } from "../core/collections";
import { parseJson } from "../core/json";
import { NEWLINE } from "../io/lines";
import { causeOf } from "../io/problem";
import { decode } from "../io/text";
import { nestsTooDeep, TOO_DEEP } from "../json/nesting";
import type { LinePlace } from "./column";
import type { Detail } from "./detailLine";
import { detailOfEvent, type EventLine, readEventLine } from "./eventLine";
import { type EventGroup, EventStore, type StoredGroup } from "./eventStore";
import { readFollowUp } from "./follow/followUp";
import { loggedEvents } from "./loggedEvents";

/** A detail line, parsed once, with the groups of each agent that has it. */
interface Kind {
  detail: Detail;
  groups: Map<string | undefined, StoredGroup[]>;
}

const MAX_PROBLEMS = 100;
// Short, and starting with a rare byte: Node then searches with `memchr`, several times faster.
const IN_TYPE = Buffer.from("-input-");
const IN_DETAIL = Buffer.from("_input_");
const RETURN = 0x0d;
const OPENING_BRACE = 0x7b;
const CLOSING_BRACE = 0x7d;

/** Collects the tool-input events of a file. Only lines that may be one are decoded and parsed. */
export class EventIndex {
  private readonly store = new EventStore();
  readonly groups: readonly EventGroup[] = this.store.groups;
  private readonly byDetail = new Map<string, Kind[]>();
  readonly problems: { line: number; message: string }[] = [];
  /** The line that the next byte belongs to. */
  line = 1;

  /** `jsonOnly`: a line that is neither JSON nor a detail line is a problem, as it is not in a stderr log. */
  constructor(private readonly jsonOnly: boolean) {}

  addLines(bytes: Buffer, offset: number): void {
    const after = (marker: Buffer, from: number): number => {
      const at = bytes.indexOf(marker, from);
      return at < 0 ? bytes.length : at;
    };
    let inType = after(IN_TYPE, 0);
    let inDetail = after(IN_DETAIL, 0);
    for (let start = 0; start < bytes.length; this.line++) {
      const end = bytes.indexOf(NEWLINE, start);
      const marked = inType < end || inDetail < end;
      if (inType < end) inType = after(IN_TYPE, end);
      if (inDetail < end) inDetail = after(IN_DETAIL, end);
      if (marked || (this.jsonOnly && !looksWhole(bytes, start, end))) {
        const problem = this.addLine(bytes.subarray(start, end), offset + start);
        if (problem) this.report(problem);
      }
      start = end + 1;
    }
  }

  /** Returns why the line could not be read, if it could not. */
  addLine(bytes: Buffer, offset: number): string | undefined {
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
    const at = { line: this.line, offset, length: bytes.length };
    if (followUp) return void this.store.follow(followUp, at);
    const event = readEventLine(parsed);
    if (event) return void this.add(event, at);
    // In events.jsonl, a detail line inside another event is only quoted.
    const events = isJson && this.jsonOnly ? [] : loggedEvents(text);
    const added = events.filter((one) => this.add(one, at)).length > 0;
    return added || parsed !== undefined || !this.jsonOnly ? undefined : "it is not a JSON object";
  }

  report(cause: string): void {
    const { problems, line } = this;
    if (problems.length < MAX_PROBLEMS) {
      problems.push({ line, message: `This line was skipped: ${cause}.` });
    } else if (problems.length === MAX_PROBLEMS) {
      problems.push({ line, message: "This line and later bad ones were skipped." });
    }
  }

  private add(event: EventLine, at: LinePlace): boolean {
    const kind = this.kindOf(event);
    if (!kind) return false;
    const { agentId, step, workerRun } = event;
    let group = kind.groups
      .get(agentId)
      ?.findLast((one) => one.step === step && one.workerRun === workerRun);
    if (!group) {
      group = this.store.addGroup({ detail: kind.detail, agentId, step, workerRun });
      addTo(kind.groups, agentId, group);
    }
    this.store.add(group, event, at);
    return true;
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

function looksWhole(bytes: Buffer, start: number, end: number): boolean {
  const last = bytes[end - 1] === RETURN ? end - 2 : end - 1;
  return bytes[start] === OPENING_BRACE && bytes[last] === CLOSING_BRACE;
}
