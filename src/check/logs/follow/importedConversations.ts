import { merged } from "../../../core/collections";
import { BROKE_OFF, type Message } from "../../../formats/messages";
import type { RunWriter } from "../../../runs/runWriter";
import {
  ConversationLog,
  type PendingCall,
  type StepPlace,
} from "../../../runs/steps/conversationLog";
import type { PlacedTurn } from "../../../runs/steps/history";
import type { Thread, ThreadEntry } from "../../../runs/steps/thread";
import { addSavings, noSavings } from "../savings";
import type { HeldCall } from "./heldCall";
import type { TimelinePart } from "./timeline";

/** The run of a log, and what that run calls the log. */
type DestinationOf = (
  file: string,
  time: number | undefined,
) => { writer: RunWriter; name: string };

/** Writes the conversations of an import, a part at a time. */
export class ImportedConversations {
  readonly savings = noSavings();
  private readonly logs = new WeakMap<Thread, { log: ConversationLog; writer: RunWriter }>();

  constructor(private readonly destinationOf: DestinationOf) {}

  /** It pauses after each reply. */
  *write(part: TimelinePart): Generator<void> {
    const entries = withoutCopies(part);
    const isWorthKeeping = entries.some(({ is }) => is === "reply" || is === "error");
    if (!this.logs.has(part.thread) && !isWorthKeeping) {
      // A request whose reply is yet to be read.
      if (entries.length === part.entries.length) part.thread.entries.unshift(...entries);
      return;
    }
    const log = this.logOf(part, entries.length < part.entries.length);
    const written: [HeldCall, PendingCall][] = [];
    let messages: (Message & StepPlace)[] = [];
    // Some servers never say that a stream has ended.
    const hasEndings = entries.some((entry) => entry.is === "reply" && entry.ending === "finished");
    for (const [at, entry] of entries.entries()) {
      if (entry.is !== "reply") {
        messages.push(entry);
        continue;
      }
      log.addMessages(messages);
      const brokeOff =
        hasEndings && entry.ending === "unfinished" && entries[at + 1]?.is !== "result";
      const failure = entry.failure ?? (brokeOff && BROKE_OFF);
      messages = failure ? [{ ...failure, origin: entry.origin, time: entry.time }] : [];
      written.push(...writeReply(log, entry, part.callsOf(entry)));
      yield;
    }
    log.addMessages(messages);
    log.follower.settle();
    for (const [{ checked }, { followed }] of written) {
      if (checked) addSavings(this.savings, checked.prepared, followed?.result);
    }
  }

  private logOf({ thread, file, entries }: TimelinePart, isFork: boolean): ConversationLog {
    const known = this.logs.get(thread);
    if (known) return known.log;
    const { writer, name: agent } = this.destinationOf(
      file,
      entries.find(({ time }) => time)?.time,
    );
    const { task, from } = thread;
    const parent = from && this.logs.get(from.thread);
    const log = new ConversationLog(writer, {
      agent,
      ...{ name: task?.name, passed: task?.passed, reward: task?.reward },
      parent: parent?.writer === writer ? parent.log.id : undefined,
      relation: from?.relation ?? (isFork ? "branch" : undefined),
    });
    this.logs.set(thread, { log, writer });
    return log;
  }
}

/** Gives the calls that were checked. */
function writeReply(
  log: ConversationLog,
  reply: PlacedTurn,
  calls: HeldCall[],
): [HeldCall, PendingCall][] {
  const [first] = calls;
  const turn = merged(reply, {
    model: first?.model ?? reply.model,
    origin: reply.origin ?? first?.origin,
    tokens: reply.tokens ?? first?.tokens,
    at: calls.at(-1)?.at ?? reply.time,
  });
  // A thread keeps its replies for as long as a request may quote them.
  [reply.answer, reply.reasoning] = [undefined, undefined];
  log.addReply(turn);
  const written = calls.flatMap((held): [HeldCall, PendingCall][] => {
    const { writer, worker, call, model, checked, origin } = held;
    if (checked) return [[held, log.addCall(worker, checked, turn)]];
    writer.addUnchecked(worker, model, call.name);
    log.addUnchecked(call, turn, origin);
    return [];
  });
  // To the agent, a call left in the text was the model's answer.
  if (reply.isFinished && calls.every(({ call }) => call.inText)) log.follower.end();
  return written;
}

/**
 * A reply whose calls all count elsewhere is a copy, as are its results. So is all that lies between
 * a fork's first message and its last such reply.
 */
function withoutCopies({ entries, callsOf }: TimelinePart): ThreadEntry[] {
  const isCopy = (entry: ThreadEntry): boolean =>
    entry.is === "reply" && entry.hasCalls === true && callsOf(entry).length === 0;
  if (!entries.some(isCopy)) return entries;
  const firstOwn = entries.findIndex((entry) => entry.is === "reply" && callsOf(entry).length > 0);
  if (firstOwn < 0) return [];
  const start = entries.findIndex(({ is }) => is === "reply");
  const end = entries.slice(0, firstOwn).findLastIndex(isCopy);
  let followsCopy = false;
  return entries.filter((entry, at) => {
    if (entry.is === "reply") followsCopy = isCopy(entry);
    const isOfCopy = followsCopy && (entry.is === "reply" || entry.is === "result");
    return !isOfCopy && (at < start || at > end);
  });
}
