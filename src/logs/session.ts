import { isObject, type JsonObject } from "../core/json";
import { type Exchange, emptyExchange } from "../formats/exchange";
import type { FoundCall, LoggedTurn, Site } from "../formats/format";
import type { Result } from "../formats/results";
import { Branches } from "./branches";

/** Reads one record of an agent's session, in which the scanner has `found` calls. It ignores other logs. */
export type SessionReader = (
  record: JsonObject,
  found: Exchange,
  session: SessionLog,
  site: Site,
) => void;

/** More calls than any reply makes. */
const MAX_WAITING = 256;

/**
 * An agent may say only with a call's result, some records later, that the call was cut off or that
 * it has no such tool. So a session's calls wait here for their results.
 */
export class SessionLog {
  private waiting: FoundCall[] = [];
  /** The model's latest reply. */
  turn: LoggedTurn | undefined;
  /** Its records may go on. */
  isInReply = false;
  private reply: unknown;
  private ready: Exchange | undefined;
  private readonly branches = new Branches();

  constructor(private readonly readers: readonly SessionReader[]) {}

  /** The record's exchanges, after one with the calls that it settles. */
  follow(record: unknown, origin: unknown, exchanges: Exchange[]): Exchange[] {
    if (!Array.isArray(record)) return this.read(record, { origin, path: [] }, exchanges);
    return exchanges.flatMap((exchange) =>
      exchange.item === undefined
        ? exchange
        : this.read(record[exchange.item], { origin, path: [exchange.item] }, [exchange]),
    );
  }

  private read(record: unknown, site: Site, exchanges: Exchange[]): Exchange[] {
    const [found] = exchanges;
    if (!found || !isObject(record)) return exchanges;
    this.branches.enter(record);
    for (const read of this.readers) read(record, found, this, site);
    // Calls stay in their order, in a log that mixes formats too.
    if (found.calls.length > 0) this.releaseAll();
    const { ready } = this;
    this.ready = undefined;
    return ready ? [ready, ...exchanges] : exchanges;
  }

  /** The calls that got no result. */
  end(): Exchange {
    this.releaseAll();
    return this.ready ?? emptyExchange();
  }

  /** Those that wait, in order. */
  get calls(): readonly FoundCall[] {
    return this.waiting;
  }

  /** Whether a record goes on with the last one's reply. If not, that reply's calls wait no longer. */
  continuesReply(id: unknown): boolean {
    if (id !== undefined && id === this.reply) return true;
    this.reply = id;
    this.releaseAll();
    return false;
  }

  begin(found: Exchange, turn: LoggedTurn): LoggedTurn {
    this.branches.begin(turn);
    this.turn = turn;
    this.isInReply = true;
    found.turns.push(this.turn);
    return this.turn;
  }

  endReply(): void {
    this.isInReply = false;
  }

  /** Takes the calls of a record, which are of the latest reply. */
  hold(found: Exchange): void {
    for (const part of [...found.calls, ...found.texts]) part.turn = this.turn;
    if (this.turn && found.calls.length > 0) this.turn.hasCalls = true;
    this.waiting = this.waiting.concat(found.calls.splice(0));
    this.release(this.waiting.splice(0, this.waiting.length - MAX_WAITING));
  }

  /** A result has come. `noSuchTool` is its error, if that says that the agent lacks the tool. */
  answer(id: unknown, result: Result, noSuchTool: string | undefined): void {
    const at = this.waiting.findIndex((call) => call.id === id);
    const call = this.waiting[at];
    if (!call) return;
    call.result = result;
    if (noSuchTool) call.rejection = { reason: "unknown-tool", error: noSuchTool };
    this.release(this.waiting.splice(at, 1));
  }

  releaseAll(): void {
    this.release(this.waiting.splice(0));
  }

  private release(calls: readonly FoundCall[]): void {
    for (const call of calls) {
      this.ready ??= { ...emptyExchange(), hasResponse: true };
      this.ready.calls.push(call);
    }
  }
}

/** An agent marks a tool that the user `stopped` as an error, though nothing shows that the call was bad. */
export function resultOfError(error: unknown, stopped: RegExp): Result {
  return matchIn(error, stopped) ? "answered" : "failed";
}

/** The first match of `pattern`, where `text` is one. */
export function matchIn(text: unknown, pattern: RegExp): string | undefined {
  return typeof text === "string" ? pattern.exec(text)?.[0] : undefined;
}
