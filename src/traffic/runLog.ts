import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { JudgedTool } from "../core/judge";
import type { Judged } from "../core/judgeCall";
import { qualifiedName } from "../core/names";
import type { Settings, ToolCall, ToolDefinition } from "../core/types";
import { toPrepared } from "../core/verdict";
import type { FoundResult } from "../formats/results";
import { boundedName, UNKNOWN } from "../runs/detailLine";
import type { Action } from "../runs/eventFormat";
import type { SeenTurn } from "../runs/follow/follower";
import type { Retry } from "../runs/follow/followUp";
import {
  type FollowerAccess,
  type ProxyRecorder,
  type ProxyWorker,
  startRecorder,
} from "../runs/recorder";
import { maskedExchange } from "../runs/secrets/maskExchange";
import { PRIVATE } from "../runs/summaryFile";

/** Whose call it is. `conversation` is only compared, and never written. */
export interface Caller {
  conversation: string;
  agent?: string;
  provider?: string;
  model?: string;
}

interface RunLogOptions {
  /** Without it, each detail line goes to standard error. */
  runsFolder: string | undefined;
  /** How each run's name begins. */
  name: string;
  watch: boolean | undefined;
  onCall?(call: Record<"model" | "provider" | "tool" | "outcome" | "action", string>): void;
  onRetry?(retry: Retry): void;
}

export const REQUESTS_FILE = "requests.jsonl";

/** A run ends at the first of these, so a process that lives for weeks keeps only so much. */
const RUN_LIMITS = { ms: 24 * 60 * 60 * 1000, workers: 1000, calls: 20_000 };

interface OpenRun {
  recorder: ProxyRecorder;
  workers: Map<string, ProxyWorker>;
  conversations: Map<string, FollowerAccess>;
  startedAt: number;
  calls: number;
  isFinished?: boolean;
}

/** Records the calls that pass a proxy, in one run after another. It never throws for the disk. */
export class RunLog {
  private run: OpenRun;

  constructor(private readonly options: RunLogOptions) {
    this.run = this.start();
  }

  get folder(): string | undefined {
    return this.run.recorder.folder;
  }

  record(
    caller: Caller,
    { call, tool, verdict }: Judged<JudgedTool>,
    tools: readonly JudgedTool[],
    settings: Settings,
    action: Action,
    turn: SeenTurn,
    retry?: Retry,
  ): void {
    const { worker, isNew } = this.workerFor(caller);
    // Each request brings its own copy of every schema, and the others are worth keeping only once.
    const kept =
      tool && !isNew
        ? [tool]
        : tools.map((other) =>
            tool && qualifiedName(other) === qualifiedName(tool) ? tool : other,
          );
    const conversation = this.conversationFor(caller);
    const followed = worker.record(
      call,
      toPrepared(verdict),
      { ...settings, tools: kept as ToolDefinition[] },
      { conversation, turn, action },
    );
    const reachesTool = action !== "asked-again" && action !== "withheld";
    if (followed && reachesTool)
      conversation((follower) => follower.awaitResult(call.id, followed));
    if (followed && retry) conversation((follower) => follower.addRetry(followed, retry));
    if (retry) this.options.onRetry?.(retry);
    this.tell(caller, call.name, verdict.outcome, action);
  }

  /** A call, or a whole reply if no `tool` is known, that passed with no verdict. */
  recordUnchecked(caller: Caller, tool = UNKNOWN, made?: { call: ToolCall; turn: SeenTurn }): void {
    this.workerFor(caller).worker.countUnchecked(tool);
    if (made)
      this.conversationFor(caller)((follower) => follower.addUnchecked(made.call, made.turn));
    this.tell(caller, tool, "unchecked", this.options.watch ? "watched" : "passed-on");
  }

  /** `read` gives the results that it brings, or nothing if it opens a conversation. */
  recordRequest(caller: Caller, read: () => FoundResult[] | undefined): void {
    this.run.conversations.get(conversationKey(caller))?.((follower) => {
      if (!follower.awaitsResults && !follower.hasOpenRefusals) return;
      const results = read();
      if (!results) follower.beginAgain();
      for (const { id, result } of results ?? []) follower.addResultFor(id, result);
    });
  }

  /** A reply with no call to a function. With an answer, the model has finished. */
  recordReply(caller: Caller, turn: SeenTurn, isAnswer: boolean): void {
    this.run.conversations.get(conversationKey(caller))?.((follower) => {
      follower.enter(turn);
      if (isAnswer) follower.end();
    });
  }

  /** Adds a line to the run's log of requests. */
  recordExchange(exchange: object): void {
    try {
      if (this.folder)
        appendFileSync(join(this.folder, REQUESTS_FILE), `${maskedExchange(exchange)}\n`, {
          mode: PRIVATE,
        });
    } catch {
      // The recorder writes to the same disk, and has said what is wrong with it.
    }
  }

  /** A proxy that is stopped does not know that its conversations have `ended`. */
  finish(ended = false): void {
    if (!this.run.isFinished) this.run.recorder.finish(ended);
    this.run.isFinished = true;
    this.run.conversations.clear();
  }

  private tell(
    { model = UNKNOWN, provider = UNKNOWN }: Caller,
    tool: string,
    outcome: string,
    action: Action,
  ): void {
    this.options.onCall?.({
      model: boundedName(model),
      provider: boundedName(provider),
      tool: boundedName(tool),
      outcome,
      action,
    });
  }

  private start(): OpenRun {
    const { runsFolder, name, watch = false } = this.options;
    const runId = `${name}-${new Date().toISOString().replace(/[-:]|\..*/g, "")}`;
    return {
      recorder: startRecorder({ runsFolder, runId }, watch),
      workers: new Map(),
      conversations: new Map(),
      startedAt: Date.now(),
      calls: 0,
    };
  }

  private conversationFor(caller: Caller): FollowerAccess {
    const { conversations, recorder } = this.run;
    const key = conversationKey(caller);
    const conversation = conversations.get(key) ?? recorder.conversation();
    conversations.set(key, conversation);
    return conversation;
  }

  private workerFor({ conversation, agent, provider, model }: Caller): {
    worker: ProxyWorker;
    isNew: boolean;
  } {
    const { startedAt, workers, calls, isFinished } = this.run;
    if (
      isFinished ||
      Date.now() - startedAt >= RUN_LIMITS.ms ||
      workers.size >= RUN_LIMITS.workers ||
      calls >= RUN_LIMITS.calls
    ) {
      this.finish();
      this.run = this.start();
    }
    const { run } = this;
    run.calls++;
    const names = {
      provider: provider && boundedName(provider),
      model: model && boundedName(model),
    };
    const key = JSON.stringify([conversation, names]);
    const known = run.workers.get(key);
    const worker =
      known ??
      run.recorder.worker({ agentId: agent ?? `conversation ${run.workers.size + 1}`, ...names });
    run.workers.set(key, worker);
    return { worker, isNew: !known };
  }
}

/** A router may send each turn of a conversation to another provider. */
function conversationKey({ conversation, model = "" }: Caller): string {
  return `${conversation} ${boundedName(model)}`;
}
