import { existsSync } from "node:fs";
import { boundedName } from "../runs/detailLine";
import type { Retry } from "../runs/follow/followUp";
import { LiveRun } from "../runs/liveRun";
import type { TracedRequest } from "../runs/spans/conversationSpans";
import type { ConversationLog } from "../runs/steps/conversationLog";
import type { Thread } from "../runs/steps/thread";
import { Threads } from "../runs/steps/threads";
import type { WorkerCounters } from "../runs/workerCounters";

/** Whose call it is. `conversation` is only compared, and never written. */
export interface Caller {
  conversation: string;
  agent?: string;
  provider?: string;
  model?: string;
}

/** One call, without its arguments. */
export type Counted = Record<"model" | "provider" | "tool" | "outcome" | "action", string>;

interface RunLogOptions {
  /** Without it, each detail line goes to standard error. */
  runsFolder: string | undefined;
  /** How each run's name begins. */
  name: string;
  watch: boolean | undefined;
  /** Steps hold their full text. */
  prompts: boolean | undefined;
  /** Of its steps' digests, where they must match those of another process. */
  salt?: string;
  /** While it says so, nothing is recorded. */
  isDiskFull?(): boolean;
  onCall?(call: Counted): void;
  onRetry?(retry: Retry): void;
}

/** A run ends at the first of these, so a process that lives for weeks keeps only so much. */
const RUN_LIMITS = { ms: 24 * 60 * 60 * 1000, workers: 1000, calls: 20_000 };

/** The runs of a proxy, one after another. */
export class RunLog {
  private run: ProxyRun;
  private wasFull = false;
  private readonly earlierFolders: string[] = [];
  private wasDeleted = false;

  constructor(private readonly options: RunLogOptions) {
    this.run = this.nextRun();
  }

  get folder(): string | undefined {
    return this.run.folder;
  }

  /** The folders of its runs that are still there, and whether those are all. */
  get kept(): { folders: string[]; isWhole: boolean } {
    const all = [...this.earlierFolders, ...(this.folder ? [this.folder] : [])];
    const folders = all.filter((folder) => existsSync(folder));
    return { folders, isWhole: !this.wasDeleted && folders.length === all.length };
  }

  /** The run that the next request belongs in. */
  get current(): ProxyRun {
    const isDeleted = this.run.checkDeleted();
    if (isDeleted || this.run.isOver || this.isFull !== this.wasFull) {
      if (this.isFull) this.run.markCutShort();
      this.finish();
      this.wasDeleted ||= isDeleted && this.run.calls > 0;
      if (this.folder) this.earlierFolders.push(this.folder);
      this.run = this.nextRun();
    }
    return this.run;
  }

  /** A proxy that is stopped does not know that its conversations have `ended`. */
  finish(ended = false): void {
    if (!this.run.isFinished) this.run.finish(ended);
  }

  private get isFull(): boolean {
    return this.options.isDiskFull?.() ?? false;
  }

  private nextRun(): ProxyRun {
    this.wasFull = this.isFull;
    return new ProxyRun(this.wasFull ? { ...this.options, runsFolder: undefined } : this.options);
  }
}

/** One run of a proxy, which knows its workers by their callers and its conversations by their threads. */
export class ProxyRun extends LiveRun {
  readonly threads = new Threads();
  calls = 0;
  private readonly startedAt = Date.now();
  private readonly workers = new Map<string, WorkerCounters | undefined>();
  private readonly conversations = new WeakMap<Thread, ConversationLog | undefined>();

  constructor(readonly settings: RunLogOptions) {
    const { runsFolder, name, watch, prompts, salt } = settings;
    const runId = `${name}-${new Date().toISOString().replace(/[-:]|\..*/g, "")}`;
    super({ runsFolder, runId, prompts, salt, watched: watch });
  }

  get isOver(): boolean {
    return (
      this.isFinished ||
      Date.now() - this.startedAt >= RUN_LIMITS.ms ||
      this.workers.size >= RUN_LIMITS.workers ||
      this.calls >= RUN_LIMITS.calls
    );
  }

  workerFor({ conversation, agent, provider, model }: Caller): {
    worker: WorkerCounters | undefined;
    isNew: boolean;
  } {
    const names = {
      provider: provider && boundedName(provider),
      model: model && boundedName(model),
    };
    const key = JSON.stringify([conversation, names]);
    const isNew = !this.workers.has(key);
    const agentId = agent ?? `conversation ${this.workers.size + 1}`;
    if (isNew) this.workers.set(key, this.addWorker({ agentId, ...names }));
    return { worker: this.workers.get(key), isNew };
  }

  conversationOf(
    thread: Thread,
    agent?: string,
    traced?: TracedRequest,
  ): ConversationLog | undefined {
    if (!this.conversations.has(thread)) {
      const { relation, thread: from } = thread.from ?? {};
      const parent = from && this.conversations.get(from)?.id;
      this.conversations.set(thread, this.addConversation({ agent, parent, relation }, traced));
    }
    const log = this.conversations.get(thread);
    if (traced && log?.spans) log.spans.current = traced;
    return log;
  }
}
