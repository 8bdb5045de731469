import { groupBy } from "../../core/collections";
import type { ToolCall } from "../../core/types";
import type { Result } from "../../formats/results";
import type { Entry } from "../capturedCall";
import type { CallNames, RunWriter } from "../runWriter";
import type { WorkerCounters } from "../workerCounters";
import type { Cost, RefusalEnding, Retry } from "./followUp";
import { pairRetries, type RefusedSketch, type Sketch, sketchOf, toolOf } from "./retries";

/** One reply of a model. Its calls share this very object, and are not each other's retries. */
export interface Turn {
  /** How many calls it holds. */
  calls?: number;
  /** All that it read and wrote. */
  tokens?: number;
}

export interface SeenTurn extends Turn {
  /** When it ended, in milliseconds. */
  at?: number;
  /** The source does not mark replies, so this may be only a part of one, and turns cannot be counted. */
  isGuess?: boolean;
}

/** A call whose tool may yet give a result. It holds none of the arguments. */
export interface FollowedCall extends CallNames {
  worker: WorkerCounters;
  outcome: Entry["prepared"]["outcome"];
  eventId: number | undefined;
  result?: Result;
  /** The refusals whose next call it is, if it has no event of its own. */
  retryOf?: OpenRefusal[];
}

/** Sums over a conversation so far. The gaps count the turns of which that figure is not known. */
interface RunningCost {
  turns: number;
  turnGaps: number;
  tokens: number;
  tokenGaps: number;
  at: number | undefined;
}

interface OpenRefusal extends RefusedSketch {
  worker: WorkerCounters;
  eventId: number;
  since: RunningCost;
  isAbandoned: boolean;
}

/** A call of the current turn. One that was not checked has no verdict to show. */
interface PossibleRetry extends Sketch {
  checked: { entry: Entry; followed: FollowedCall } | undefined;
}

/** Past these, the oldest refusal stays unknown, and a turn is settled in parts. */
const MAX_OPEN_REFUSALS = 100;
const MAX_CANDIDATES = 100;
/** A model that takes longer to call the tool again has done other work, which is not the refusal's cost. */
export const MAX_COSTED_TURNS = 5;

/** Records the calls of one conversation in order, and what followed each. Throws if the disk does. */
export class Follower {
  private turn: SeenTurn | undefined;
  private callsInTurn = 0;
  private spent: RunningCost = { turns: 0, turnGaps: 0, tokens: 0, tokenGaps: 0, at: undefined };
  private open: OpenRefusal[] = [];
  private candidates: PossibleRetry[] = [];

  constructor(private readonly writer: RunWriter) {}

  get hasOpenRefusals(): boolean {
    return this.open.length > 0;
  }

  /** The turn does not say how many calls it has, so only the caller can tell when to `settle` it. */
  get waitsToSettle(): boolean {
    return this.candidates.length > 0 && this.turn?.calls === undefined;
  }

  /** Of a call in the current turn: it may answer a refusal of an earlier one. */
  mayBeNextTry(call: ToolCall): boolean {
    return this.open.some(
      ({ since, isMisnamed, tool }) =>
        since !== this.spent && (isMisnamed || tool === toolOf(call)),
    );
  }

  add(worker: WorkerCounters, entry: Entry, turn: SeenTurn): FollowedCall {
    const { call, prepared } = entry;
    this.enter(turn);
    const followed = { worker, outcome: prepared.outcome, ...this.writer.add(worker, entry) };
    const { eventId } = followed;
    if (prepared.outcome === "invalid" && eventId !== undefined) {
      const refusal = { worker, eventId, since: this.spent, isAbandoned: false };
      const isMisnamed = !entry.tool && entry.toolNames !== undefined && !entry.isVerdictOnly;
      if (this.open.push({ ...sketchOf(call), ...refusal, isMisnamed }) > MAX_OPEN_REFUSALS) {
        this.open.shift();
      }
    }
    this.consider(call, { entry, followed });
    return followed;
  }

  addUnchecked(call: ToolCall, turn: SeenTurn): void {
    this.enter(turn);
    this.consider(call, undefined);
  }

  addResult(call: FollowedCall, result: Result): void {
    if (call.result) return;
    call.result = result;
    const { worker, eventId, retryOf = [] } = call;
    this.writer.addResult(worker, call, result);
    if (eventId !== undefined) this.writer.addFollowUp(worker, { follows: eventId, result });
    for (const refusal of retryOf) {
      this.writer.addFollowUp(refusal.worker, { follows: refusal.eventId, nextResult: result });
    }
    // The agent ran what Toolmend would have refused, so the model had nothing to recover from.
    if (result === "succeeded" && call.outcome === "invalid") {
      this.open = this.open.filter((refusal) => refusal.eventId !== eventId);
    }
  }

  addRetry({ worker, eventId }: FollowedCall, retry: Retry): void {
    if (eventId !== undefined) this.writer.addFollowUp(worker, { follows: eventId, retry });
  }

  /** Counts a reply, and settles the one before it. A reply with calls needs only `add`. */
  enter(turn: SeenTurn): void {
    if (turn === this.turn) return;
    this.settle();
    const { turns, turnGaps, tokens, tokenGaps } = this.spent;
    this.turn = turn;
    this.callsInTurn = 0;
    this.spent = {
      turns: turns + 1,
      turnGaps: turnGaps + Number(turn.isGuess === true),
      tokens: tokens + (turn.tokens ?? 0),
      tokenGaps: tokenGaps + Number(turn.tokens === undefined),
      at: turn.at,
    };
  }

  /** The model has stopped calling tools. If a user has it go on, a later call still counts. */
  end(): void {
    this.settle();
    for (const refusal of this.open.filter(({ isAbandoned }) => !isAbandoned)) {
      refusal.isAbandoned = true;
      this.writer.addFollowUp(refusal.worker, { follows: refusal.eventId, ending: "abandoned" });
    }
  }

  /** Ends the earlier refusals that the current turn's calls answer. */
  settle(): void {
    if (this.candidates.length === 0) return;
    const { turns } = this.spent;
    const pairs = pairRetries(
      this.open.filter(({ since }) => since.turns < turns),
      this.candidates.splice(0),
      ({ since }) => since.turns === turns - 1,
    );
    this.open = this.open.filter((refusal) => !pairs.has(refusal));
    for (const parallel of groupBy(pairs, ([{ since }]) => since).values()) {
      for (const [refusal, { checked }] of parallel) this.close(refusal, checked, parallel.length);
    }
  }

  private consider(call: ToolCall, checked: PossibleRetry["checked"]): void {
    if (this.mayBeNextTry(call)) this.candidates.push({ ...sketchOf(call), checked });
    if (++this.callsInTurn === this.turn?.calls || this.candidates.length >= MAX_CANDIDATES) {
      this.settle();
    }
  }

  private close(refusal: OpenRefusal, next: PossibleRetry["checked"], parallel: number): void {
    const { worker, eventId: follows, since, isAbandoned } = refusal;
    if (!next) {
      this.writer.addFollowUp(worker, { follows, ending: "unknown" });
      return;
    }
    const { entry, followed } = next;
    const { outcome, eventId: nextEvent, result: nextResult } = followed;
    const ending: RefusalEnding = outcome === "invalid" ? "refused-again" : "recovered";
    const cost = isAbandoned ? {} : costBetween(since, this.spent);
    const sharedBy = parallel > 1 ? parallel : undefined;
    const followUp = { follows, ending, ...cost, sharedBy };
    if (nextEvent === undefined) {
      followed.retryOf = [...(followed.retryOf ?? []), refusal];
      this.writer.addFollowUp(worker, { ...followUp, nextResult }, entry);
    } else {
      this.writer.addFollowUp(worker, { ...followUp, nextEvent });
    }
  }
}

function costBetween(from: RunningCost, to: RunningCost): Cost {
  const turns = to.turns - from.turns;
  if (turns > MAX_COSTED_TURNS) return {};
  const ms = from.at === undefined || to.at === undefined ? -1 : to.at - from.at;
  return {
    turns: to.turnGaps === from.turnGaps ? turns : undefined,
    tokens: to.tokenGaps === from.tokenGaps ? to.tokens - from.tokens : undefined,
    seconds: ms >= 0 ? Math.round(ms) / 1000 : undefined,
  };
}
