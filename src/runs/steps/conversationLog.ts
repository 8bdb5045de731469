import { cutOffOf } from "../../core/cutOff";
import type { ToolCall } from "../../core/types";
import { valueText } from "../../formats/content";
import type { Ending } from "../../formats/endings";
import type { Message } from "../../formats/messages";
import type { ToolOutput } from "../../formats/results";
import { digestOfCall } from "../../json/hash";
import type { Entry } from "../capturedCall";
import { boundedName, type Detail, describeDetail, detailOf } from "../detailLine";
import { programIn } from "../findings/shell";
import { type FollowedCall, Follower, type SeenTurn } from "../follow/follower";
import type { RunWriter } from "../runWriter";
import type { ConversationSpans, SpanFacts } from "../spans/conversationSpans";
import type { WorkerCounters } from "../workerCounters";
import type { Outline, StepRecord } from "./step";
import { clipped, KEPT } from "./stepWriter";

/** When something was said, and where a log has it. Live, the time is now. */
export type StepPlace = Pick<Outline, "time" | "origin" | "history">;

export type ConversationHead = Pick<
  Outline,
  "agent" | "name" | "parent" | "relation" | "passed" | "reward"
>;

/** One reply of a model. Its calls are added with this very object. */
export interface ModelTurn extends SeenTurn, Pick<Outline, "origin" | "history" | "model"> {
  answer?: string;
  reasoning?: string;
  ending?: Ending;
  /** Those of its `tokens` that it wrote. */
  outputTokens?: number;
}

/** A call, for as long as its tool may give a result. */
export interface PendingCall {
  id: string | undefined;
  step: number;
  turn: ModelTurn;
  /** For the case that it fails, where they were not written with it. */
  arguments: string | undefined;
  followed: FollowedCall | undefined;
}

const MAX_OPEN_CALLS = 200;

/**
 * Records one conversation: its steps, and through its follower the events and what followed each.
 * The proxy, the library, a replay and an import all write through it. Throws if the disk does.
 */
export class ConversationLog {
  readonly id: number;
  readonly follower: Follower;
  private steps = 0;
  private turn: ModelTurn | undefined;
  private open: PendingCall[] = [];

  constructor(
    private readonly writer: RunWriter,
    head: ConversationHead,
    readonly spans?: ConversationSpans,
  ) {
    this.id = writer.steps.nextConversation();
    this.follower = new Follower(writer);
    this.add({ type: "conversation", ...head });
  }

  get hasReply(): boolean {
    return this.turn !== undefined;
  }

  /** What came between two replies. Results are paired with their calls by id, and else by order. */
  addMessages(messages: readonly (Message & StepPlace)[]): void {
    const calls = this.takeCallsFor(messages.filter((message) => message.is === "result"));
    for (const message of messages) {
      if (message.is === "result") {
        this.addResult(calls.get(message), message);
        continue;
      }
      const { is: type, text, status, detail, time, origin, history } = message;
      const isFailure = type === "error" || type === "aborted";
      this.add({ type, time, origin, history, status, detail, ...this.textOf(text, isFailure) });
    }
  }

  /** A reply with calls needs only `addCall`. */
  addReply(turn: ModelTurn): void {
    if (turn === this.turn) return;
    this.turn = turn;
    const { answer = "", reasoning, ending, model, tokens, at: time, origin, history } = turn;
    if (!history) this.follower.enter(turn);
    const cutOff = ending === "finished" || ending === "unfinished" ? undefined : ending;
    this.add(
      {
        type: "assistant",
        ...{ time, origin, history, tokens, cutOff, model: model && boundedName(model) },
        ...(answer.trim() && this.textOf(answer, false)),
        reasoning: reasoning && this.writer.keepsText ? clipped(reasoning, KEPT.text) : undefined,
      },
      { outputTokens: turn.outputTokens },
    );
  }

  addCall(worker: WorkerCounters, given: Entry, turn: ModelTurn): PendingCall {
    const entry = this.writer.keepsText ? given : withoutProse(given);
    const { call, model, prepared, tool, action, origin } = entry;
    this.addReply(turn);
    const isNextTry = this.follower.mayBeNextTry(call);
    const followed = this.follower.add(worker, entry, turn);
    const isValid = prepared.outcome === "valid";
    const texts = this.writer.keepsFailures && {
      repaired: entry.repaired && clipped(entry.repaired, KEPT.arguments),
      message: prepared.outcome === "invalid" ? prepared.message : undefined,
    };
    const detail = isValid ? undefined : detailOf(call.name, model, prepared);
    const open = this.addCallStep(
      call,
      turn,
      !isValid || isNextTry,
      {
        verdict: prepared.outcome,
        ...{ action, origin, event: followed.eventId },
        schemaId: tool && this.writer.schemaIdOf(tool),
        detail: detail && describeDetail(detail),
        ...texts,
      },
      detail,
    );
    open.followed = followed;
    if (action !== "asked-again" && action !== "withheld") this.awaitResult(open);
    return open;
  }

  /** A call with no verdict. Whoever adds it counts it, unless it is history. */
  addUnchecked(call: ToolCall, turn: ModelTurn, origin?: string): PendingCall {
    this.addReply(turn);
    if (!turn.history) this.follower.addUnchecked(call, turn);
    const open = this.addCallStep(call, turn, false, { verdict: "unchecked", origin });
    this.awaitResult(open);
    return open;
  }

  /** `text` is undefined where the source does not give the tool's output. */
  addResult(
    call: PendingCall | undefined,
    output: Omit<ToolOutput, "is" | "id" | "text"> & StepPlace & { text?: string },
  ): void {
    const { result, text, isInferred, isStopped, time, origin, history } = output;
    this.open = this.open.filter((other) => other !== call);
    const hasFailed = result === "failed" && !history;
    this.add({
      type: "result",
      ...{ time, origin, history, call: call?.step, result },
      inferred: isInferred || undefined,
      stopped: isStopped || undefined,
      arguments: hasFailed ? call?.arguments : undefined,
      ...(text !== undefined && this.textOf(text, hasFailed)),
    });
    if (call?.followed) this.follower.addResult(call.followed, isStopped ? "answered" : result);
  }

  /** What Toolmend or a server changed in a request, in words that quote no message. */
  addNote(step: Pick<StepRecord, "type" | "text" | "status" | "result" | "contextSize">): void {
    this.add(step);
  }

  private addCallStep(
    call: ToolCall,
    turn: ModelTurn,
    showsFailure: boolean,
    more: Partial<StepRecord>,
    detail?: Detail,
  ): PendingCall {
    const { keepsText, keepsFailures, steps } = this.writer;
    const sent = keepsFailures ? valueText(call.arguments) : "";
    const isWritten = keepsText || (showsFailure && keepsFailures);
    const program = keepsText ? undefined : programIn(sent);
    const step = this.add(
      {
        type: "call",
        history: turn.history,
        tool: boundedName(call.name),
        id: call.id && boundedName(call.id),
        namespace: call.namespace && boundedName(call.namespace),
        digest: steps.digestOf(digestOfCall(call)),
        programDigest: program && steps.digestOf(program),
        cutOff: cutOffOf(call),
        arguments: isWritten ? clipped(sent, KEPT.arguments) : undefined,
        ...more,
      },
      { detail },
    );
    const held = isWritten || !keepsFailures ? undefined : clipped(sent, KEPT.failure);
    return { id: call.id, step, turn, arguments: held, followed: undefined };
  }

  private awaitResult(call: PendingCall): void {
    if (this.open.push(call) > MAX_OPEN_CALLS) this.open.shift();
  }

  /** Ids repeat in real logs, so the latest reply's calls come first, in their order. */
  private takeCallsFor(results: readonly ToolOutput[]): Map<ToolOutput, PendingCall> {
    const pairs = new Map<ToolOutput, PendingCall>();
    if (results.length === 0) return pairs;
    const lastTurn = this.open.at(-1)?.turn;
    const latest = this.open.filter(({ turn }) => turn === lastTurn);
    const left = new Set([...latest, ...this.open.toReversed()]);
    for (const result of results) {
      const call = [...left].find(({ id }) => id === result.id);
      if (call && left.delete(call)) pairs.set(result, call);
    }
    // A gateway may have rewritten the ids, or one side has none.
    const unpaired = results.filter((result) => !pairs.has(result));
    const unanswered = latest.filter((call) => left.has(call) && lastTurn === this.turn);
    for (const [at, result] of unpaired.entries()) {
      const call = unanswered[at];
      const fits = unpaired.length === unanswered.length || !result.id || !call?.id;
      if (call && fits) pairs.set(result, call);
    }
    return pairs;
  }

  private textOf(text: string, isFailure: boolean): Partial<StepRecord> {
    const { keepsText, keepsFailures, steps } = this.writer;
    const limit = keepsText ? KEPT.text : isFailure && keepsFailures ? KEPT.failure : 0;
    return {
      digest: steps.digestOf(text),
      length: text.length,
      text: limit > 0 ? clipped(text, limit) : undefined,
    };
  }

  private add(step: Partial<StepRecord> & Pick<StepRecord, "type">, forSpan?: SpanFacts): number {
    const time = step.time ?? (this.writer.isImport || step.history ? undefined : Date.now());
    const record = { conversation: this.id, step: this.steps, ...step, time };
    this.writer.addStep(record);
    this.spans?.add(record, forSpan);
    return this.steps++;
  }
}

/** A reply that its server rejected stands for a call, though it may be words only. */
function withoutProse(entry: Entry): Entry {
  const { call } = entry;
  if (call.inText !== "rejected") return entry;
  return { ...entry, call: { ...call, arguments: String(call.arguments).replace(/^[^{<]*/, "") } };
}
