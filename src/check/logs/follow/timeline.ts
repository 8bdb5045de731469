import { addTo } from "../../../core/collections";
import type { Exchange } from "../../../formats/exchange";
import type { LoggedTurn } from "../../../formats/format";
import { digestOfCall } from "../../../json/hash";
import type { PlacedTurn } from "../../../runs/steps/history";
import { Thread, type ThreadEntry } from "../../../runs/steps/thread";
import { Threads } from "../../../runs/steps/threads";
import { type RecordPlace, timeOf } from "../callTime";
import type { HeldCall } from "./heldCall";
import { LoggedRequests, placeOf } from "./requests";

/** The next part of a conversation, with those of each reply's calls that count. */
export interface TimelinePart {
  thread: Thread;
  /** Where it began. */
  file: string;
  entries: ThreadEntry[];
  callsOf(reply: PlacedTurn): HeldCall[];
}

/** What may wait to be put in order. Past that, a conversation is written as far as it is known. */
const MAX_HELD_LENGTH = 32e6;
/** What an entry or a call takes beside its text. */
const OWN_LENGTH = 500;

/** Holds what logs show, and gives it back a conversation at a time, in the order that it happened. */
export class Timeline {
  readonly filesWithRequests = new Set<string>();
  /** Those with entries to write: the file of each, and how many of its entries are in `length`. */
  private readonly open = new Map<Thread, { file: string; counted: number }>();
  private readonly threads = new Threads();
  private reading: { file: string; requests: LoggedRequests; sessions: Map<string, Thread> };
  private calls = new Map<LoggedTurn, HeldCall[]>();
  /** Calls whose reply is in no conversation, as where responses are logged apart from requests. */
  private loose: { held: HeldCall; file: string }[] = [];
  private readonly unwritten = new WeakSet<LoggedTurn>();
  private length = 0;

  constructor(private readonly originOf: (file: string, place: RecordPlace) => string) {
    this.reading = this.startFile("");
  }

  get isFull(): boolean {
    return this.length > MAX_HELD_LENGTH;
  }

  /** Adds the exchange's messages to their conversation, and gives its calls their turns. */
  see(exchange: Exchange, file: string): void {
    if (this.reading.file !== file) this.reading = this.startFile(file);
    if (exchange.request) this.filesWithRequests.add(file);
    for (const { entry, site, session } of exchange.entries) {
      const thread = this.sessionThread(session, entry.is === "reply" ? entry : undefined);
      const placed = { origin: this.originOf(file, placeOf(site)), time: timeOf(placeOf(site)) };
      if (entry.is === "task") thread.task = entry;
      else thread.entries.push(Object.assign(entry, placed));
      this.note(thread);
    }
    for (const { turn, answer, reasoning, ending, model } of exchange.texts) {
      if (!turn) continue;
      turn.answer = (turn.answer ?? "") + answer;
      turn.reasoning = (turn.reasoning ?? "") + reasoning;
      Object.assign(turn, { ending, model });
      this.length += answer.length + reasoning.length;
    }
    const thread = this.reading.requests.read(exchange);
    for (const { turn } of exchange.calls) if (turn) turn.hasCalls = true;
    if (thread) this.note(thread);
  }

  /** `length` is that of the text that it keeps. */
  hold(held: HeldCall, turn: LoggedTurn | undefined, file: string, length: number): void {
    if (turn && this.unwritten.has(turn)) addTo(this.calls, turn, held);
    else this.loose.push({ held, file });
    this.length += OWN_LENGTH + length;
  }

  /** What is held. Unless `all` are asked for, a session keeps its last reply, whose calls may be yet to come. */
  take(all: boolean): TimelinePart[] {
    const sessions = new Set(all ? [] : this.reading.sessions.values());
    const { calls } = this;
    const parts = [...this.open].map(([thread, { file }]) => {
      const last = sessions.has(thread) ? thread.entries.findLastIndex(isReply) : -1;
      return { thread, file, entries: thread.entries.splice(0, last < 0 ? Infinity : last) };
    });
    this.adoptLoose(parts.flatMap(({ entries }) => entries.filter(isReply)));
    for (const part of this.looseParts()) parts.push(part);
    for (const { entries } of parts)
      for (const reply of entries.filter(isReply)) this.unwritten.delete(reply);
    this.calls = new Map([...calls].filter(([turn]) => this.unwritten.has(turn)));
    for (const [thread, kept] of this.open) {
      kept.counted = thread.entries.length;
      if (kept.counted === 0) this.open.delete(thread);
    }
    this.length = 0;
    return parts.map((part) => ({ callsOf: (reply) => calls.get(reply) ?? [], ...part }));
  }

  private startFile(file: string): Timeline["reading"] {
    const originOf = (place: RecordPlace): string => this.originOf(file, place);
    const requests = new LoggedRequests(this.threads, originOf);
    return { file, requests, sessions: new Map() };
  }

  private sessionThread(session: string, reply: LoggedTurn | undefined): Thread {
    const { sessions } = this.reading;
    const known = sessions.get(session);
    if (known) return known;
    const parent = reply?.forksFrom && sessions.get(reply.forksFrom.session ?? "");
    const thread = parent?.branch() ?? new Thread();
    sessions.set(session, thread);
    return thread;
  }

  private note(thread: Thread): void {
    const kept = this.open.get(thread) ?? { file: this.reading.file, counted: 0 };
    this.open.set(thread, kept);
    for (const entry of thread.entries.slice(kept.counted)) {
      this.length += OWN_LENGTH + (entry.is === "reply" ? (entry.answer ?? "") : entry.text).length;
      if (entry.is !== "reply") continue;
      this.unwritten.add(entry);
      // A found call holds its whole record.
      entry.quotedDigests = entry.quotedCalls?.map(digestOfCall);
      entry.quotedCalls = undefined;
    }
    kept.counted = thread.entries.length;
    thread.placeLateReply();
  }

  /** A quoted reply takes the loose calls that it quotes, since those are the copies that count. */
  private adoptLoose(replies: readonly PlacedTurn[]): void {
    const byDigest = new Map<number, HeldCall[]>();
    for (const { held } of this.loose) addTo(byDigest, digestOfCall(held.call), held);
    const adopted = new Set<HeldCall>();
    for (const reply of replies.filter((quoted) => !this.calls.has(quoted))) {
      for (const held of reply.quotedDigests?.map((key) => byDigest.get(key)?.shift()) ?? []) {
        if (held && adopted.add(held)) addTo(this.calls, reply, held);
      }
    }
    this.loose = this.loose.filter(({ held }) => !adopted.has(held));
  }

  /** A call of which no more is known is a conversation by itself. */
  private looseParts(): Omit<TimelinePart, "callsOf">[] {
    return this.loose.splice(0).map(({ held, file }) => {
      const reply: PlacedTurn = { is: "reply" };
      this.calls.set(reply, [held]);
      return { thread: new Thread(), file, entries: [reply] };
    });
  }
}

function isReply(entry: ThreadEntry): entry is PlacedTurn {
  return entry.is === "reply";
}
