import { findTool, qualifiedName } from "../core/names";
import type { PreparedInput, Settings, ToolCall, ToolDefinition } from "../core/types";
import { causeOf } from "../io/problem";
import { detailOf, formatDetail, UNKNOWN } from "./detailLine";
import type { Action } from "./eventFormat";
import { type FollowedCall, Follower, type SeenTurn, type Turn } from "./follow/follower";
import { RunWriter } from "./runWriter";

export interface RecorderOptions {
  /** Usually `.local/runs`. Without it, each detail line goes to standard error. */
  runsFolder?: string;
  /** Made safe as a folder name, and numbered if that folder exists. Default: from the time. */
  runId?: string;
  /** Whether events hold the arguments and the retry message. Default: true. */
  capture?: boolean;
}

export interface Recorder {
  /** Undefined if there is none, or it could not be created. */
  readonly folder: string | undefined;
  /** Starts a worker run. */
  worker(options: WorkerOptions): Required<WorkerRecorder>;
  /** Writes the last counters and marks the run as finished. A refusal with no next call is then abandoned. */
  finish(): void;
}

interface WorkerOptions {
  agentId: string;
  /** Default: `main`. */
  step?: string;
  /** Such as `deepseek`. */
  provider?: string;
  /** Default: the model that each call names. */
  model?: string;
}

export interface WorkerRecorder {
  /** Records a call, valid or not. Its event is in the file when this returns. Never throws. */
  record(call: ToolCall, prepared: PreparedInput, checkedWith: CheckedWith): void;
  /** Records whether the tool then succeeded. `call` is the object that `record` was given. */
  recordResult?(call: ToolCall, succeeded: boolean): void;
  /** Records that the model replied with no call, which abandons the refusals that it left. */
  recordAnswer?(): void;
}

/** The tools on offer and the options that a call was prepared with, so that it can be judged again. */
interface CheckedWith extends Settings {
  tools: readonly ToolDefinition[];
  /** One object for the calls of one reply. A provider's `read` and `calls` mark theirs themselves. */
  turn?: Turn;
}

/** A valid call changes only a counter, which can wait this long for others. */
const SAVE_DELAY_MS = 200;
/** Large files wait longer, so that they are rewritten at no more than a megabyte a second. */
const BYTES_PER_MS = 1000;
/** On Windows a rename fails while a reader has the file open, which it soon has not. */
const TRIES_AT_FINISH = 10;
const PAUSE_MS = 20;

/** Savers of the runs that are behind, for a process that exits before their timers fire. */
const pending = new Set<() => void>();

function savePending(): void {
  for (const save of [...pending]) save();
}

/** A recorder as the proxy needs it, in which one conversation may pass through several worker runs. */
export interface ProxyRecorder {
  readonly folder: string | undefined;
  worker(options: WorkerOptions): ProxyWorker;
  conversation(): FollowerAccess;
  /** Where the conversations have not `ended`, a refusal with no next call stays unknown. */
  finish(ended: boolean): void;
}

/** Lends the conversation's follower, if there is a folder to write to. It never throws. */
export type FollowerAccess = <Result>(work: (follower: Follower) => Result) => Result | undefined;

export interface ProxyWorker {
  record(
    call: ToolCall,
    prepared: PreparedInput,
    checkedWith: Omit<CheckedWith, "turn">,
    within: { conversation: FollowerAccess; turn: SeenTurn; action?: Action },
  ): FollowedCall | undefined;
  countUnchecked(tool: string): void;
}

export function createRecorder(options: RecorderOptions = {}): Recorder {
  const recorder = startRecorder(options, false);
  return {
    folder: recorder.folder,
    finish: () => recorder.finish(true),
    worker(names) {
      const worker = recorder.worker(names);
      const conversation = recorder.conversation();
      const recorded = new WeakMap<ToolCall, FollowedCall | undefined>();
      let current: { given: Turn | undefined; turn: SeenTurn } | undefined;
      return {
        record(call, prepared, { turn: given = call.reply, ...checkedWith }) {
          if (!given || given !== current?.given) {
            current = { given, turn: { ...(given ?? LONE_CALL_TURN), at: Date.now() } };
          }
          const { turn } = current;
          recorded.set(call, worker.record(call, prepared, checkedWith, { conversation, turn }));
        },
        recordResult(call, succeeded) {
          const followed = recorded.get(call);
          const result = succeeded ? "succeeded" : "failed";
          if (followed) conversation((follower) => follower.addResult(followed, result));
        },
        recordAnswer: () => conversation((follower) => follower.end()),
      };
    },
  };
}

/** A call that comes with no word of its reply. */
const LONE_CALL_TURN: SeenTurn = { calls: 1, isGuess: true };

export function startRecorder(
  { runsFolder, runId, capture = true }: RecorderOptions,
  watched: boolean,
): ProxyRecorder {
  let timer: NodeJS.Timeout | undefined;
  let finished = false;
  let warned = false;
  /** Those that have a refusal to follow. */
  const followers = new Set<Follower>();

  /** A failure is told once, and ends nothing: what failed is tried again later. */
  function attempt<Result>(work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      if (!warned) {
        console.error(
          `toolmend: cannot record all of this run in ${runsFolder}: ${causeOf(error)}. An event that cannot be written goes to standard error as a detail line.`,
        );
      }
      warned = true;
      return undefined;
    }
  }

  const writer =
    runsFolder === undefined
      ? undefined
      : attempt(() => new RunWriter(runsFolder, { runId, capture, watched }));

  function saveAll(): void {
    clearTimeout(timer);
    timer = undefined;
    for (const follower of unsettled()) attempt(() => follower.settle());
    attempt(() => writer?.save(finished));
    saveLater();
  }

  function unsettled(): Follower[] {
    return [...followers].filter((follower) => follower.waitsToSettle);
  }

  function saveLater(): void {
    const backlog = writer?.backlog;
    if (backlog === undefined && unsettled().length === 0) {
      pending.delete(saveAll);
      return;
    }
    timer ??= setTimeout(saveAll, Math.max(SAVE_DELAY_MS, (backlog ?? 0) / BYTES_PER_MS)).unref();
    pending.add(saveAll);
    if (!process.listeners("exit").includes(savePending)) process.on("exit", savePending);
  }

  function saveSoon(): void {
    attempt(() => writer?.save(finished, "throttled"));
    saveLater();
  }

  saveAll();
  return {
    folder: writer?.folder,
    conversation() {
      const follower = writer && new Follower(writer);
      return (work) => {
        if (!follower) return undefined;
        const result = attempt(() => work(follower));
        if (follower.hasOpenRefusals) followers.add(follower);
        else followers.delete(follower);
        saveLater();
        return result;
      };
    },
    finish(ended) {
      finished = true;
      for (const follower of followers) attempt(() => (ended ? follower.end() : follower.settle()));
      saveAll();
      for (let tries = 1; tries < TRIES_AT_FINISH && writer?.backlog !== undefined; tries++) {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS);
        saveAll();
      }
    },
    worker({ agentId, step = "main", provider, model: workerModel }) {
      const counters = writer?.addWorker({
        step,
        agentId,
        provider: [provider, workerModel].filter(Boolean).join(":") || undefined,
      });
      saveSoon();
      let defined: readonly ToolDefinition[] | undefined;
      return {
        countUnchecked(tool) {
          if (counters) writer?.addUnchecked(counters, workerModel ?? UNKNOWN, tool);
          saveLater();
        },
        record(call, prepared, { tools, ...settings }, { conversation, turn, action }) {
          const model = workerModel ?? call.model ?? UNKNOWN;
          const followed = conversation((follower) => {
            if (!writer || !counters) return undefined;
            if (tools !== defined) writer.define(tools);
            defined = tools;
            const tool = findTool(tools, call);
            const toolNames = tool ? undefined : tools.map(qualifiedName);
            const entry = { call, model, prepared, tool, toolNames, settings, action };
            return follower.add(counters, entry, turn);
          });
          if (prepared.outcome === "valid") return followed;
          if (!followed) console.error(formatDetail(detailOf(call.name, model, prepared)));
          saveSoon();
          return followed;
        },
      };
    },
  };
}
