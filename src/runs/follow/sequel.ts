import { RESULTS, type Result } from "../../formats/results";
import { Column, type LinePlace, LineRows, OptionalColumn } from "../column";
import type { IndexedEvent } from "../eventStore";
import { type Cost, ENDINGS, type Ending, type FollowUp, type Retry } from "./followUp";

/** What followed an event, put together from its follow-ups. Each part has the line that says it. */
export interface Sequel {
  end?: Cost & {
    ending: Ending;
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

/** The sequels of a file's events, by their rows. */
export class Sequels {
  private readonly endOf = new Column(Uint32Array);
  private readonly resultOf = new Column(Uint32Array);
  private readonly nextResultOf = new Column(Uint32Array);
  private readonly previousOf = new Column(Uint32Array);
  private readonly streakOf = new Column(Uint32Array);
  private readonly wasRetried = new Column(Uint8Array);
  private readonly retryTokens = new OptionalColumn();
  private readonly streaks: Sequel["streak"][] = [undefined];
  private readonly results = { rows: new LineRows(), is: new Column(Uint8Array) };
  private readonly ends = {
    rows: new LineRows(),
    ending: new Column(Uint8Array),
    turns: new OptionalColumn(),
    tokens: new OptionalColumn(),
    seconds: new OptionalColumn(),
    sharedBy: new Column(Float64Array),
    next: new Column(Uint32Array),
  };

  constructor(private readonly eventAt: (row: number) => IndexedEvent) {}

  /** `named` is the row of the follow-up's `nextEvent`, or 0. */
  add(row: number, followUp: FollowUp, at: LinePlace, named: number): void {
    const { ending, result, nextResult, retry } = followUp;
    if (retry) {
      this.wasRetried.set(row, 1);
      this.retryTokens.set(row, retry.tokens);
    }
    if (result) this.resultOf.set(row, this.addResult(result, at));
    if (nextResult) this.nextResultOf.set(row, this.addResult(nextResult, at));
    if (!ending || this.eventAt(row).group.detail.outcome !== "invalid") return;
    // Steps lead only down the file, so an edited one cannot make them go round.
    const next = named > row ? named : 0;
    const { ends } = this;
    const end = ends.rows.add(at);
    ends.ending.set(end, ENDINGS.indexOf(ending));
    ends.turns.set(end, followUp.turns);
    ends.tokens.set(end, followUp.tokens);
    ends.seconds.set(end, followUp.seconds);
    ends.sharedBy.set(end, followUp.sharedBy || 1);
    ends.next.set(end, next);
    this.endOf.set(row, end);
    if (next) this.link(row, next);
  }

  of(row: number): Sequel | undefined {
    const end = this.endAt(this.endOf.get(row));
    const result = this.resultAt(this.resultOf.get(row));
    const nextResult = this.resultAt(this.nextResultOf.get(row));
    const previous = this.eventIfAny(this.previousOf.get(row));
    const retry = this.wasRetried.get(row) ? { tokens: this.retryTokens.get(row) } : undefined;
    if (!(end || result || nextResult || previous || retry)) return undefined;
    const streak = this.streaks[this.streakOf.get(row)];
    return { end, result, nextResult, retry, previous, streak };
  }

  endingOf(row: number): Ending {
    const end = this.endOf.get(row);
    return end ? (ENDINGS[this.ends.ending.get(end)] as Ending) : "unknown";
  }

  private link(row: number, next: number): void {
    const { previousOf, streakOf, streaks } = this;
    if (!previousOf.get(next)) previousOf.set(next, row);
    if (streakOf.get(next) || !haveOneFault(this.eventAt(row), this.eventAt(next))) return;
    const streak = streaks[streakOf.get(row)] ?? { length: 1 };
    if (streak.length++ === 1) streakOf.set(row, streaks.push(streak) - 1);
    streakOf.set(next, streakOf.get(row));
    previousOf.set(next, row);
  }

  private addResult(result: Result, at: LinePlace): number {
    const row = this.results.rows.add(at);
    this.results.is.set(row, RESULTS.indexOf(result));
    return row;
  }

  private resultAt(row: number): Sequel["result"] {
    const { is, rows } = this.results;
    return row ? { is: RESULTS[is.get(row)] as Result, at: rows.get(row) } : undefined;
  }

  private endAt(row: number): Sequel["end"] {
    if (!row) return undefined;
    const { ending, turns, tokens, seconds, sharedBy, next, rows } = this.ends;
    return {
      ending: ENDINGS[ending.get(row)] as Ending,
      turns: turns.get(row),
      tokens: tokens.get(row),
      seconds: seconds.get(row),
      sharedBy: sharedBy.get(row),
      next: this.eventIfAny(next.get(row)),
      at: rows.get(row),
    };
  }

  private eventIfAny(row: number): IndexedEvent | undefined {
    return row ? this.eventAt(row) : undefined;
  }
}

/** The length of the loop that an event is in, if it is in one. */
export function loopOf(sequel: Sequel | undefined): number | undefined {
  const length = sequel?.streak?.length ?? 0;
  return length >= LOOP ? length : undefined;
}

function haveOneFault(one: IndexedEvent, other: IndexedEvent): boolean {
  // A user who stops a model three times has not caught it in a loop.
  if (one.group.detail.reason === "aborted") return false;
  return one.group === other.group || faultOf(one) === faultOf(other);
}

function faultOf({ group: { detail } }: IndexedEvent): string {
  return JSON.stringify([detail.outcome, detail.tool, detail.reason, detail.fields]);
}
