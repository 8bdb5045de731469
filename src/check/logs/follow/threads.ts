import { groupBy } from "../../../core/collections";
import type { CallMark, RequestTurn } from "./requestTurns";

interface Thread {
  turns: RequestTurn[];
  /** What the next turn's request will show, from the surest match to the least. */
  keys: string[];
  messages: number;
}

/**
 * Puts the turns of request logs into their conversations, in whatever order they were logged. A turn
 * follows the one whose last call its request quotes. Where a conversation forks, one branch goes on
 * with it, and each other begins its own.
 */
export function threadsOf(turns: readonly RequestTurn[]): RequestTurn[][] {
  const threads: Thread[] = [];
  /** Each set is in the order of its threads' last turns, so the first is the likeliest to fit. */
  const byKey = new Map<string, Set<Thread>>();
  const extend = (thread: Thread, turn: RequestTurn): void => {
    thread.turns.push(turn);
    if (!turn.hasReply) return;
    for (const key of thread.keys) byKey.get(key)?.delete(thread);
    const { opening, callsBefore, marks, previous, messagesBefore } = turn;
    thread.keys = keysOf(opening, callsBefore + marks.length, marks.at(-1) ?? previous);
    thread.messages = messagesBefore;
    for (const key of thread.keys) byKey.set(key, (byKey.get(key) ?? new Set()).add(thread));
  };
  const join = (turn: RequestTurn, level: number): boolean => {
    const key = keysOf(turn.opening, turn.callsBefore, turn.previous)[level] ?? "";
    const [thread] = byKey.get(key) ?? [];
    if (!thread || thread.messages >= turn.messagesBefore) return false;
    extend(thread, turn);
    return true;
  };

  const sorted = turns.toSorted(
    (a, b) =>
      a.callsBefore - b.callsBefore || a.messagesBefore - b.messagesBefore || rank(a) - rank(b),
  );
  for (const peers of groupBy(
    sorted,
    (turn) => `${turn.callsBefore} ${turn.messagesBefore}`,
  ).values()) {
    let left = peers;
    for (let level = 0; level < LEVELS; level++) left = left.filter((turn) => !join(turn, level));
    for (const turn of left.filter(({ hasCalls }) => hasCalls)) {
      const thread = { turns: [], keys: [], messages: 0 };
      threads.push(thread);
      extend(thread, turn);
    }
  }
  return threads.map((thread) => thread.turns);
}

const LEVELS = 3;

function keysOf(opening: number, calls: number, last: CallMark | undefined): string[] {
  const place = `${opening} ${calls}`;
  const [id, content] = [`id ${last?.id}`, `content ${last?.content}`];
  return [`${place} ${id} ${content}`, `${place} ${id}`, `${place} ${content}`];
}

/** Of equal requests, one that got no reply still brings results, and a retry outweighs an answer. */
function rank({ hasReply, hasCalls }: RequestTurn): number {
  return hasCalls ? 1 : hasReply ? 2 : 0;
}
