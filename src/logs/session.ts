import { isObject, type JsonObject } from "../core/json";
import { type Exchange, emptyExchange, type SessionEntry } from "../formats/exchange";
import type { FoundCall, LoggedTurn, Site } from "../formats/format";
import type { Message } from "../formats/messages";
import type { ToolOutput } from "../formats/results";
import type { Task } from "../formats/task";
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
  /** The conversation of the latest reply. */
  private session: string | undefined;
  /** What the log itself calls the current conversation. */
  private name: string | undefined;
  private unnamed = 0;
  private ready: Exchange | undefined;
  private readonly branches = new Branches();
  /** Of the current record. */
  private entries: SessionEntry[] = [];
  private site: Site = { origin: undefined, path: [] };
  /** What was said since the last reply. Only the next reply shows which branch it is on. */
  private unplaced: Omit<SessionEntry, "session">[] = [];
  /** A record was a bare message of the user's. */
  hasBareMessages = false;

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
    [this.entries, this.site] = [found.entries, site];
    for (const read of this.readers) read(record, found, this, site);
    // Calls stay in their order, in a log that mixes formats too.
    if (found.calls.length > 0) this.releaseAll();
    const { ready } = this;
    this.ready = undefined;
    return ready ? [ready, ...exchanges] : exchanges;
  }

  /** The calls that got no result, and the messages that got no reply. */
  end(): Exchange {
    this.releaseAll();
    const last = this.ready ?? emptyExchange();
    this.entries = last.entries;
    if (this.session !== undefined) this.place(this.session);
    return last;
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

  /** For a log that keeps its conversations apart itself. Without a name, a new one begins. */
  switchTo(name = `conversation ${++this.unnamed}`): void {
    if (name === this.name) return;
    this.place(this.session ?? name);
    [this.name, this.session] = [name, name];
  }

  begin(fields: Omit<LoggedTurn, "is">, site = this.site): LoggedTurn {
    const turn: LoggedTurn = { is: "reply", session: this.name, ...fields };
    this.branches.begin(turn);
    this.turn = turn;
    this.isInReply = true;
    this.session = turn.session ?? "";
    this.unplaced.push({ entry: turn, site });
    this.place(this.session);
    return turn;
  }

  /** Anything but a reply. For the result of a call that waits, use `answer`. */
  add(entry: Message | Task, site = this.site): void {
    this.unplaced.push({ entry, site });
    const endsTurn = entry.is === "error" || entry.is === "aborted" || entry.is === "result";
    if (endsTurn || this.unplaced.length > MAX_WAITING)
      this.place(this.session ?? this.branches.first);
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
  answer(output: ToolOutput, noSuchTool?: string): void {
    const at = this.waiting.findIndex((call) => call.id === output.id);
    const call = this.waiting[at];
    const session = call?.turn?.session ?? this.session ?? this.branches.first;
    this.entries.push({ entry: output, site: this.site, session });
    if (!call) return;
    call.result = output.isStopped ? "answered" : output.result;
    if (noSuchTool) call.rejection = { reason: "unknown-tool", error: noSuchTool };
    this.release(this.waiting.splice(at, 1));
  }

  releaseAll(): void {
    this.release(this.waiting.splice(0));
  }

  private place(session: string): void {
    for (const entry of this.unplaced.splice(0)) this.entries.push({ ...entry, session });
  }

  private release(calls: readonly FoundCall[]): void {
    for (const call of calls) {
      this.ready ??= { ...emptyExchange(), hasResponse: true };
      this.ready.calls.push(call);
    }
  }
}

/** An agent marks a tool that the user `stopped` as an error, though nothing shows that the call was bad. */
export function unlessStopped(output: ToolOutput, stopped: RegExp): ToolOutput {
  const isStopped = output.result === "failed" && stopped.test(output.text);
  return isStopped ? { ...output, isStopped } : output;
}

/** The first match of `pattern`, where `text` is one. */
export function matchIn(text: unknown, pattern: RegExp): string | undefined {
  return typeof text === "string" ? pattern.exec(text)?.[0] : undefined;
}
