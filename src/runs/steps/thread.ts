import { isObject, parseJson } from "../../core/json";
import type { ToolCall } from "../../core/types";
import type { Message } from "../../formats/messages";
import type { Task } from "../../formats/task";
import type { StepPlace } from "./conversationLog";
import type { History, PlacedTurn } from "./history";
import type { Outline } from "./step";

export type ThreadEntry = (Message & StepPlace) | PlacedTurn;

/** A text this long, found in the opening of another conversation, was handed on to it. */
const QUOTED_LENGTH = 60;

let lastPrompt = "";

/** One conversation, with the entries that are yet to be written. */
export class Thread {
  entries: ThreadEntry[] = [];
  /** The conversation in which it began. */
  from: { thread: Thread; relation: Outline["relation"] } | undefined;
  /** What a log says of it beside its messages. */
  task: Task | undefined;
  hasTools = false;
  private system = "";
  /** Pieces of its last reply: of the calls' arguments, or else of its answer. */
  private handedOn: { pieces: string[]; relation: Outline["relation"] } | undefined;

  /** `others` are those in which it may have begun, as a subagent or after a compaction. */
  constructor(
    private readonly opening = "",
    others: readonly Thread[] = [],
  ) {
    const thread = others.findLast((other) =>
      other.handedOn?.pieces.some((piece) => opening.includes(piece)),
    );
    this.from = thread && { thread, relation: thread.handedOn?.relation };
  }

  /** A whole conversation, which no request goes on from. */
  static of(history: History): Thread {
    const thread = new Thread();
    thread.noteSystem(history.system);
    for (let nth = 0; nth <= history.replyCount; nth++) {
      if (nth > 0) thread.entries.push(history.reply(nth));
      for (const message of history.messagesAfter(nth)) thread.entries.push(message);
    }
    return thread;
  }

  branch(): Thread {
    const branch = new Thread(this.opening);
    branch.from = { thread: this, relation: "branch" };
    [branch.system, branch.hasTools] = [this.system, this.hasTools];
    return branch;
  }

  /** Of a prompt that has changed, only the new lines are kept, since it may hold the time of day. */
  noteSystem(prompt: string): void {
    if (prompt === this.system || prompt === "") return;
    const known = new Set(this.system === "" ? [] : this.system.split("\n"));
    const lines = prompt.split("\n").filter((line) => !known.has(line));
    if (lines.length > 0) this.entries.push({ is: "system", text: lines.join("\n") });
    // Many conversations have one prompt, of which each request brings a copy.
    if (prompt !== lastPrompt) lastPrompt = prompt;
    this.system = lastPrompt;
  }

  /** Moves a last entry that `follows` an earlier one, unless that is written already. */
  placeLateReply(): void {
    const { entries } = this;
    const last = entries.at(-1);
    const at = last?.is === "reply" && last.follows ? entries.indexOf(last.follows) : -1;
    if (at >= 0) entries.splice(at + 1, 0, ...entries.splice(-1));
  }

  addReply(reply: PlacedTurn, calls: readonly ToolCall[]): void {
    this.entries.push(reply);
    const texts = calls.length > 0 ? calls.flatMap(textArguments) : [reply.answer ?? ""];
    const pieces = texts
      .filter((text) => text.length >= QUOTED_LENGTH)
      .map((text) => text.slice((text.length - QUOTED_LENGTH) >> 1).slice(0, QUOTED_LENGTH))
      // A model may quote its own task, which another run of that task then opens with too.
      .filter((piece) => !this.opening.includes(piece));
    this.handedOn = { pieces, relation: calls.length > 0 ? "subagent" : "continuation" };
  }
}

function textArguments({ arguments: sent }: ToolCall): string[] {
  const input = typeof sent === "string" ? parseJson(sent) : sent;
  return isObject(input) ? Object.values(input).filter((value) => typeof value === "string") : [];
}
