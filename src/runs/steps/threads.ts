import { Recent } from "../../core/collections";
import { parseJson } from "../../core/json";
import type { ToolCall } from "../../core/types";
import type { Message } from "../../formats/messages";
import { digestOfCall, hashJson, hasRandomId } from "../../json/hash";
import type { StepPlace } from "./conversationLog";
import type { History, PlacedTurn } from "./history";
import { Thread } from "./thread";

/** The point in a thread after one of its replies, or before the first. */
interface Point {
  thread: Thread;
  /** How many replies, and what opening, a request's history has up to here. */
  replies: number;
  opening: number;
  /** The point that follows in its thread. */
  next?: Point;
  /** Its reply, while only a later request has shown that. */
  quoted?: PlacedTurn;
  /** The agent may go on as if its reply had not come: it was cut off, or was only words. */
  mayBeDropped?: boolean;
  /** A request has gone on from here, and has not failed. */
  isTaken?: boolean;
  /** A request has changed the history up to here, or up to the point before. */
  isRewritten?: boolean;
  followsRewrite?: boolean;
  /** Digests of the messages after it that are recorded. */
  recorded?: Set<number>;
}

/** A request whose reply may be yet to come. */
export interface Asked {
  point: Point;
  history: History;
  scope: string;
}

const MAX_KEYS = 100_000;
/** Bounds the work where many conversations go alike. */
const MAX_TWINS = 64;

/**
 * Follows requests to their conversations, so that each message is recorded once however often it
 * is sent. A request goes on from the last reply that it quotes, in whatever order requests come.
 */
export class Threads {
  private readonly points = new Recent<string, Point[]>(MAX_KEYS);
  private readonly recent: Thread[] = [];

  /** Requests of two scopes are never one conversation. */
  follow(history: History, scope = ""): Asked {
    const opening = hashJson(scope, history.opening);
    const { reply: previous, conversation } = history.stored;
    // A request that quotes replies itself does not leave them to the server.
    const after = previous ?? (history.replyCount === 0 && conversation);
    const stored = after ? this.points.get(storedKey(scope, after))?.at(-1) : undefined;
    let [point, known] = this.lastQuoted(history, scope, opening) ?? [
      stored ?? this.startFor(history, opening),
      0,
    ];
    if (!stored && (point.opening !== opening || point.replies !== known))
      point = this.rewrite(point, history, known, opening);
    for (; known < history.replyCount; known++) {
      const reply = history.reply(known + 1);
      point = this.goOnFrom(point, history, known);
      point = this.extend(point, reply, reply.quotedCalls ?? [], scope);
      point.quoted = reply;
    }
    if (!point.next) this.addMessages(point, history, known);
    point.isTaken = true;
    return { point, history, scope };
  }

  /**
   * Adds the reply that the agent got, with the `calls` that its next request will quote and the `ids`
   * that it may refer to. It gives the turn that stands for it, which a later request may have quoted already.
   */
  answer(
    asked: Asked,
    reply: PlacedTurn,
    calls: readonly ToolCall[],
    ids: readonly string[],
  ): PlacedTurn {
    const { next } = asked.point;
    const { scope } = asked;
    const keys = next?.quoted && keysOf(scope, next, reply, calls).sure;
    if (next?.quoted && keys?.some((key) => this.points.get(key)?.includes(next))) {
      const turn = Object.assign(next.quoted, reply, { quotedDigests: undefined });
      next.quoted = undefined;
      return turn;
    }
    this.threadOf(asked);
    const end = this.extend(asked.point, reply, calls, scope);
    const isWhole = (reply.ending ?? "finished") === "finished" && !reply.failure;
    end.mayBeDropped = calls.length === 0 || !isWhole;
    // Many conversations open alike, and each may well begin with mere words.
    if (end.replies === 1 && reply.isFinished) end.mayBeDropped = false;
    for (const id of new Set([...ids, asked.history.stored.conversation]))
      if (id) this.index(storedKey(scope, id), end);
    return reply;
  }

  /** Whether the conversation has gone on from the request with another reply. */
  isOvertaken({ point: { next } }: Asked): boolean {
    return next !== undefined && !next.quoted;
  }

  /** The thread that the request's reply will be in. */
  threadOf(asked: Asked): Thread {
    const { point, history } = asked;
    if (point.next) asked.point = this.goOnFrom(point, history, history.replyCount);
    return asked.point.thread;
  }

  /** The request got no reply, so the agent may send it again. */
  fail(asked: Asked, failure?: Message & StepPlace): Thread {
    const thread = this.threadOf(asked);
    if (failure) thread.entries.push(failure);
    asked.point.isTaken = false;
    return thread;
  }

  /** The point after the history's last reply that is known, and the number of that reply. */
  private lastQuoted(
    history: History,
    scope: string,
    opening: number,
  ): [Point, number] | undefined {
    for (let replies = history.replyCount; replies > 0; replies--) {
      const reply = history.reply(replies);
      const keys = keysOf(scope, { opening, replies }, reply, reply.quotedCalls ?? []);
      const { sure, likely, anywhere } = keys;
      const found = this.best(sure, () => true);
      // Under a window that slides, a call that is made again comes to stand in an earlier one's place.
      const point = found?.next
        ? (this.best(anywhere, (other) => isAwaited(other) && other.thread === found.thread) ??
          found)
        : (found ?? this.best(likely, isAwaited));
      if (point) return [point, replies];
    }
    return undefined;
  }

  private startFor(history: History, opening: number): Point {
    const key = `start ${opening}`;
    const isFree = (start: Point): boolean =>
      history.replyCount > 0
        ? !start.next
        : isAwaited(start) || start.next?.quoted !== undefined || isDropped(start.next);
    const known = this.best([key], isFree);
    if (known) return known;
    const thread = this.start(new Thread(history.opening, this.recent));
    return this.index(key, { thread, replies: 0, opening });
  }

  /** Of conversations that have gone alike so far, one that waits for this very request. */
  private best(keys: readonly string[], fits: (point: Point) => boolean): Point | undefined {
    for (const key of keys) {
      const twins = this.points.get(key)?.filter(fits) ?? [];
      const point = twins.find(isAwaited) ?? twins.findLast(({ next }) => !next) ?? twins.at(-1);
      if (point) return point;
    }
    return undefined;
  }

  /** The end of the thread that goes on from `point`, with the history's messages after it added. */
  private goOnFrom(point: Point, history: History, nth: number): Point {
    const { thread, replies, opening, recorded, next } = point;
    let end = point;
    if (isDropped(next)) {
      [point.next, next.next, point.isTaken] = [undefined, point, true];
    } else if (next) {
      const isFirst = history.replyCount === 0;
      const own = this.start(isFirst ? new Thread(history.opening) : thread.branch());
      end = {
        thread: own,
        replies,
        opening,
        recorded: new Set(isFirst ? [] : recorded),
        isTaken: true,
      };
    }
    this.addMessages(end, history, nth);
    return end;
  }

  /** The same conversation goes on under a history that has lost or changed its start. */
  private rewrite(point: Point, history: History, replies: number, opening: number): Point {
    if (point.next) return { ...point, replies, opening };
    // A window that slides does so with each request.
    if (!point.isRewritten && !point.followsRewrite) {
      const text = point.opening === opening ? "" : history.opening;
      point.thread.entries.push({ is: "compaction", text });
    }
    return Object.assign(point, { replies, opening, isRewritten: true });
  }

  private addMessages(point: Point, history: History, nth: number): void {
    point.thread.noteSystem(history.system);
    const before = new Set(point.recorded);
    for (const message of history.messagesAfter(nth)) {
      // An agent may shorten a result that it has sent before.
      const digest = hashJson(message.is, (message.is === "result" && message.id) || message.text);
      if (!before.has(digest)) point.thread.entries.push(message);
      point.recorded = (point.recorded ?? new Set()).add(digest);
    }
  }

  private extend(
    point: Point,
    reply: PlacedTurn,
    calls: readonly ToolCall[],
    scope: string,
  ): Point {
    const { thread, replies, opening } = point;
    point.next = { thread, replies: replies + 1, opening, followsRewrite: point.isRewritten };
    thread.addReply(reply, calls);
    const { sure, likely } = keysOf(scope, point.next, reply, calls);
    for (const key of new Set([...sure, ...likely])) this.index(key, point.next);
    return point.next;
  }

  private start(thread: Thread): Thread {
    if (this.recent.push(thread) > MAX_TWINS) this.recent.shift();
    return thread;
  }

  private index(key: string, point: Point): Point {
    // A spread would leave room for sixteen more, and most keys have one point.
    this.points.set(key, (this.points.get(key) ?? []).slice(-MAX_TWINS).concat(point));
    return point;
  }
}

function isAwaited({ next, isTaken }: Point): boolean {
  return !next && !isTaken;
}

function isDropped(point: Point | undefined): point is Point {
  return point?.mayBeDropped === true && isAwaited(point);
}

/**
 * How a reply is known when a request quotes it. An agent may alter its arguments, its words or a name's case, a
 * gateway its ids, and a compaction its place. The `likely` keys hold only for a reply that waits to be quoted.
 */
function keysOf(
  scope: string,
  { opening, replies }: Pick<Point, "opening" | "replies">,
  { answer = "", references = [] }: PlacedTurn,
  calls: readonly ToolCall[],
): Record<"sure" | "likely" | "anywhere", string[]> {
  const place = `${opening} ${replies}`;
  const names = calls.map(({ name }) => name.toLowerCase()).join();
  const ids = calls.map(({ id }) => id).join();
  const content = calls.length > 0 ? calls.map(digestAsQuoted).join() : hashJson(answer.trim());
  const byIds =
    calls.length > 0 && calls.every(hasRandomId) ? [`ids ${scope} ${ids} ${names}`] : [];
  const anywhere = calls.length > 0 ? [`calls ${scope} ${ids} ${content}`] : [];
  const stored = references.map((id) => storedKey(scope, id));
  return {
    sure: [...stored, `all ${place} ${ids} ${content}`, ...byIds, `content ${place} ${content}`],
    likely: [`names ${place} ${names}`, ...anywhere],
    anywhere,
  };
}

function storedKey(scope: string, id: string): string {
  return `stored ${scope} ${id}`;
}

/** Agents quote no broken JSON, and most put an empty object in its place. */
function digestAsQuoted(call: ToolCall): number {
  const isBroken = typeof call.arguments === "string" && parseJson(call.arguments) === undefined;
  return digestOfCall(isBroken ? { name: call.name, arguments: "{}" } : call);
}
