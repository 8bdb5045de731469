import { existsSync } from "node:fs";
import type { ToolDefinition } from "../core/types";
import { pause } from "../io/lock";
import { causeOf } from "../io/problem";
import type { Entry } from "./capturedCall";
import { detailOf, formatDetail } from "./detailLine";
import type { Follower } from "./follow/follower";
import { type RunOptions, RunWriter } from "./runWriter";
import { maskedExchange } from "./secrets/maskExchange";
import { ConversationSpans, type TracedRequest } from "./spans/conversationSpans";
import {
  type ConversationHead,
  ConversationLog,
  type ModelTurn,
  type PendingCall,
} from "./steps/conversationLog";
import type { WorkerCounters } from "./workerCounters";

export interface WorkerOptions {
  agentId: string;
  /** Default: `main`. */
  step?: string;
  /** Such as `deepseek`. */
  provider?: string;
  /** Default: the model that each call names. */
  model?: string;
}

interface LiveRunOptions extends Partial<Omit<RunOptions, "imported" | "resent">> {
  runsFolder?: string;
}

/** A valid call changes only a counter, which can wait this long for others. */
const SAVE_DELAY_MS = 200;
/** Large files wait longer, so that they are rewritten at no more than a megabyte a second. */
const BYTES_PER_MS = 1000;
/** On Windows a rename fails while a reader has the file open, which it soon has not. */
const TRIES_AT_FINISH = 10;
const PAUSE_MS = 20;

/** The runs that are behind, for a process that exits before their timers fire. */
const pending = new Set<LiveRun>();

function savePending(): void {
  for (const run of [...pending]) run.save();
}

/**
 * A run that is written while its agent works. It never throws for the disk. With no folder to write
 * to, its workers and conversations are undefined, and detail lines go to standard error.
 */
export class LiveRun {
  private writer: RunWriter | undefined;
  /** Those that have a refusal to follow. */
  private readonly followers = new Set<Follower>();
  private readonly openSpans = new Set<ConversationSpans>();
  private timer: NodeJS.Timeout | undefined;
  private hasWarned = false;
  isFinished = false;

  constructor(private readonly options: LiveRunOptions) {
    const { runsFolder, runId, capture = true, prompts, watched, salt } = options;
    if (runsFolder === undefined) return;
    this.writer = new RunWriter(runsFolder, { runId, capture, prompts, watched, salt });
    this.save();
  }

  /** Undefined too until the disk lets it be made. */
  get folder(): string | undefined {
    return this.writer?.folder.path;
  }

  /** Once its folder is deleted, it writes no more. */
  checkDeleted(): boolean {
    if (!this.folder || existsSync(this.folder)) return false;
    this.writer = undefined;
    this.followers.clear();
    return true;
  }

  addWorker({
    agentId,
    step = "main",
    provider,
    model,
  }: WorkerOptions): WorkerCounters | undefined {
    const names = {
      step,
      agentId,
      provider: [provider, model].filter(Boolean).join(":") || undefined,
    };
    const worker = this.writer?.addWorker(names);
    this.saveSoon();
    return worker;
  }

  /** With `traced`, its steps are exported as spans too. */
  addConversation(head: ConversationHead, traced?: TracedRequest): ConversationLog | undefined {
    const spans = traced && new ConversationSpans(traced, this.openSpans);
    return this.writer && new ConversationLog(this.writer, head, spans);
  }

  define(tools: readonly ToolDefinition[]): void {
    this.attempt(() => this.writer?.define(tools));
  }

  addCall(
    conversation: ConversationLog | undefined,
    worker: WorkerCounters | undefined,
    entry: Entry,
    turn: ModelTurn,
  ): PendingCall | undefined {
    const open = worker && this.within(conversation, (log) => log.addCall(worker, entry, turn));
    const { call, model, prepared } = entry;
    if (prepared.outcome === "valid") return open;
    if (!open || this.writer?.lines.events.isBehind)
      console.error(formatDetail(detailOf(call.name, model, prepared)));
    this.saveSoon();
    return open;
  }

  /** Adds a line to the run's log of requests. */
  addExchange(exchange: object): void {
    this.attempt(() => this.writer?.lines.requests.append([maskedExchange(exchange)]));
    this.saveLater();
  }

  countUnchecked(worker: WorkerCounters | undefined, model: string, tool: string): void {
    if (worker) this.writer?.addUnchecked(worker, model, tool);
    this.saveLater();
  }

  /** Whatever `work` adds to the conversation is saved soon after. */
  within<Result>(
    conversation: ConversationLog | undefined,
    work: (log: ConversationLog) => Result,
  ): Result | undefined {
    if (!conversation) return undefined;
    const result = this.attempt(() => work(conversation));
    const { follower } = conversation;
    if (follower.hasOpenRefusals) this.followers.add(follower);
    else this.followers.delete(follower);
    this.saveLater();
    return result;
  }

  /** To be said before it finishes. */
  markCutShort(): void {
    if (this.writer) this.writer.isCutShort = true;
  }

  /** Where the conversations have not `ended`, a refusal with no next call stays unknown. */
  finish(ended: boolean): void {
    this.isFinished = true;
    for (const spans of this.openSpans) spans.flush();
    for (const follower of this.followers)
      this.attempt(() => (ended ? follower.end() : follower.settle()));
    this.save();
    for (let tries = 1; tries < TRIES_AT_FINISH && this.writer?.backlog !== undefined; tries++) {
      pause(PAUSE_MS);
      this.save();
    }
  }

  save(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    for (const follower of this.unsettled()) this.attempt(() => follower.settle());
    this.attempt(() => this.writer?.save(this.isFinished));
    this.saveLater();
  }

  private saveSoon(): void {
    this.attempt(() => this.writer?.save(this.isFinished, "throttled"));
    this.saveLater();
  }

  private saveLater(): void {
    const backlog = this.writer?.backlog;
    if (backlog === undefined && this.unsettled().length === 0) {
      pending.delete(this);
      return;
    }
    const delay = Math.max(SAVE_DELAY_MS, (backlog ?? 0) / BYTES_PER_MS);
    this.timer ??= setTimeout(() => this.save(), delay).unref();
    pending.add(this);
    if (!process.listeners("exit").includes(savePending)) process.on("exit", savePending);
  }

  private unsettled(): Follower[] {
    return [...this.followers].filter((follower) => follower.waitsToSettle);
  }

  /** A failure is told once, and ends nothing: what failed is tried again later. */
  private attempt<Result>(work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      if (!this.hasWarned) {
        console.error(
          `toolmend: cannot record all of this run in ${this.options.runsFolder}: ${causeOf(error)}. An event that cannot be written goes to standard error as a detail line.`,
        );
      }
      this.hasWarned = true;
      return undefined;
    }
  }
}
