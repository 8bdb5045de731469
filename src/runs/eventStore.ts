import { CUT_OFF_WORDS } from "../core/cutOff";
import type { CutOff } from "../core/types";
import { Column, type LinePlace, LineRows, OptionalColumn } from "./column";
import type { Detail } from "./detailLine";
import type { EventLine } from "./eventLine";
import type { Ending, EventId, FollowUp } from "./follow/followUp";
import { type Sequel, Sequels } from "./follow/sequel";
import { readTime } from "./runFile";

/** The events of one worker that have the same detail line. */
export interface EventGroup {
  detail: Detail;
  agentId: string | undefined;
  step: string | undefined;
  workerRun: number | undefined;
  events: Places;
}

/**
 * Where to find an event again. Its text is not kept. Each one is made when it is asked for, so two
 * of one file are the same event if their `row` is.
 */
export interface EventPlace extends Readonly<LinePlace> {
  readonly row: number;
  /** In milliseconds. */
  readonly time: number | undefined;
  readonly captured: boolean;
  /** Why the reply ended in its call, where the event says. */
  readonly cutOff: CutOff | undefined;
  /** As it stands now. Undefined until a follow-up names the event. */
  readonly sequel: Sequel | undefined;
  /** That of its sequel, at less cost. */
  readonly ending: Ending;
}

/** As much of an array as can be had without an object for each event. */
export interface Places extends Iterable<EventPlace> {
  readonly length: number;
  at(index: number): EventPlace | undefined;
  slice(start: number, end: number): EventPlace[];
  some(test: (place: EventPlace) => boolean): boolean;
  filter(test: (place: EventPlace) => boolean): Places;
}

export interface IndexedEvent {
  group: EventGroup;
  place: EventPlace;
}

export interface StoredGroup extends EventGroup {
  events: RowList;
  /** In the store's `groups`. */
  position: number;
}

const CUT_OFFS = [undefined, ...(Object.keys(CUT_OFF_WORDS) as CutOff[])];

/** The events of a file, in columns: a gigabyte holds a million, and objects would take five times the memory. */
export class EventStore {
  readonly groups: StoredGroup[] = [];
  readonly rows = new LineRows();
  readonly times = new OptionalColumn();
  readonly captured = new Column(Uint8Array);
  readonly cutOffs = new Column(Uint8Array);
  readonly sequels = new Sequels((row) => this.eventAt(row));
  private readonly groupOfRow = new Column(Uint32Array);
  /** Toolmend counts its events from 1, so a column can hold them. Any other id goes in the map. */
  private readonly byCount = new Column(Uint32Array);
  private readonly byId = new Map<EventId, number>();

  addGroup({ detail, agentId, step, workerRun }: Omit<EventGroup, "events">): StoredGroup {
    const position = this.groups.length;
    const group = { detail, agentId, step, workerRun, position, events: new RowList(this) };
    this.groups.push(group);
    return group;
  }

  add(group: StoredGroup, { eventId, time, captured, cutOff }: EventLine, at: LinePlace): void {
    const row = this.rows.add(at);
    this.times.set(row, readTime(time));
    this.captured.set(row, Number(captured));
    if (cutOff) this.cutOffs.set(row, CUT_OFFS.indexOf(cutOff));
    this.groupOfRow.set(row, group.position);
    group.events.push(row);
    if (isCount(eventId) && eventId <= at.line && !this.byId.has(eventId)) {
      this.byCount.set(eventId, row);
    } else if (eventId !== undefined) {
      this.byId.set(eventId, row);
    }
  }

  follow(followUp: FollowUp, at: LinePlace): void {
    const row = this.rowOf(followUp.follows);
    if (row) this.sequels.add(row, followUp, at, this.rowOf(followUp.nextEvent));
  }

  /** The last event so far that has this id, or 0. */
  private rowOf(id: EventId | undefined): number {
    if (id === undefined) return 0;
    return this.byId.get(id) ?? (isCount(id) ? this.byCount.get(id) : 0);
  }

  private eventAt(row: number): IndexedEvent {
    const group = this.groups[this.groupOfRow.get(row)] as EventGroup;
    return { group, place: new StoredPlace(this, row) };
  }
}

function isCount(id: EventId | undefined): id is number {
  return typeof id === "number" && Number.isInteger(id) && id >= 0 && id < 2 ** 30;
}

class StoredPlace implements EventPlace {
  constructor(
    private readonly store: EventStore,
    readonly row: number,
  ) {}

  get line(): number {
    return this.store.rows.lines.get(this.row);
  }

  get offset(): number {
    return this.store.rows.offsets.get(this.row);
  }

  get length(): number {
    return this.store.rows.lengths.get(this.row);
  }

  get time(): number | undefined {
    return this.store.times.get(this.row);
  }

  get captured(): boolean {
    return this.store.captured.get(this.row) === 1;
  }

  get cutOff(): CutOff | undefined {
    return CUT_OFFS[this.store.cutOffs.get(this.row)];
  }

  get sequel(): Sequel | undefined {
    return this.store.sequels.of(this.row);
  }

  get ending(): Ending {
    return this.store.sequels.endingOf(this.row);
  }
}

class RowList implements Places {
  length = 0;
  private readonly rows = new Column(Uint32Array);

  constructor(private readonly store: EventStore) {}

  push(row: number): void {
    this.rows.set(this.length++, row);
  }

  at(index: number): EventPlace | undefined {
    return index >= 0 && index < this.length ? this.placeAt(index) : undefined;
  }

  slice(start: number, end: number): EventPlace[] {
    const length = Math.min(end, this.length) - start;
    return Array.from({ length }, (_, index) => this.placeAt(start + index));
  }

  some(test: (place: EventPlace) => boolean): boolean {
    for (const place of this) if (test(place)) return true;
    return false;
  }

  filter(test: (place: EventPlace) => boolean): Places {
    const kept = new RowList(this.store);
    for (const place of this) if (test(place)) kept.push(place.row);
    return kept;
  }

  *[Symbol.iterator](): Iterator<EventPlace> {
    for (let index = 0; index < this.length; index++) yield this.placeAt(index);
  }

  private placeAt(index: number): EventPlace {
    return new StoredPlace(this.store, this.rows.get(index));
  }
}
