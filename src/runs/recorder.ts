import { findTool, qualifiedName } from "../core/names";
import type { PreparedInput, Settings, ToolCall, ToolDefinition } from "../core/types";
import { valueText } from "../formats/content";
import { UNKNOWN } from "./detailLine";
import type { Turn } from "./follow/follower";
import { LiveRun, type WorkerOptions } from "./liveRun";
import type { Tracer } from "./spans/tracer";
import type { ModelTurn, PendingCall } from "./steps/conversationLog";

export interface RecorderOptions {
  /** Usually `.local/runs`. Without it, each detail line goes to standard error. */
  runsFolder?: string;
  /** Made safe as a folder name, and numbered if that folder exists. Default: from the time. */
  runId?: string;
  /** Whether events hold the arguments and the retry message. Default: true. */
  capture?: boolean;
  /** Whether steps hold the arguments and the output of every call. Default: false. */
  prompts?: boolean;
  /** OpenTelemetry's, as from `trace.getTracer("toolmend")`. It gets a span for each reply and each call. */
  tracer?: Tracer;
}

export interface Recorder {
  /** Undefined if there is none, or while it cannot be created. */
  readonly folder: string | undefined;
  /** Starts a worker run. */
  worker(options: WorkerOptions): Required<WorkerRecorder>;
  /** Writes the last counters and marks the run as finished. A refusal with no next call is then abandoned. */
  finish(): void;
}

export interface WorkerRecorder {
  /** Records a call, valid or not. Its event is in the file when this returns. Never throws. */
  record(call: ToolCall, prepared: PreparedInput, checkedWith: CheckedWith): void;
  /** Records whether the tool then succeeded. `call` is the object that `record` was given. `output` is what the tool returned, or its error's text. */
  recordResult?(call: ToolCall, succeeded: boolean, output?: unknown): void;
  /** Records that the model replied with no call, which abandons the refusals that it left. */
  recordAnswer?(): void;
}

/** The tools on offer and the options that a call was prepared with, so that it can be judged again. */
interface CheckedWith extends Settings {
  tools: readonly ToolDefinition[];
  /** One object for the calls of one reply. A provider's `read` and `calls` mark theirs themselves. */
  turn?: Turn;
}

/** A call that comes with no word of its reply. */
const LONE_CALL_TURN: ModelTurn = { calls: 1, isGuess: true };

export function createRecorder(options: RecorderOptions = {}): Recorder {
  const { tracer, runsFolder } = options;
  if (tracer && runsFolder === undefined)
    throw new TypeError('In Toolmend\'s options, "tracer" needs "runsFolder".');
  let run = new LiveRun(options);
  /** A run whose folder is deleted is followed by a new one. */
  const currentRun = (): LiveRun => {
    if (!run.isFinished && run.checkDeleted()) run = new LiveRun(options);
    return run;
  };
  return {
    get folder() {
      return run.folder;
    },
    finish() {
      run.checkDeleted();
      run.finish(true);
    },
    worker(names) {
      let ownRun = currentRun();
      let own = workerIn(ownRun, names, tracer);
      return {
        record(call, prepared, checkedWith) {
          if (currentRun() !== ownRun) [ownRun, own] = [run, workerIn(run, names, tracer)];
          own.record(call, prepared, checkedWith);
        },
        recordResult: (call, succeeded, output) => own.recordResult(call, succeeded, output),
        recordAnswer: () => own.recordAnswer(),
      };
    },
  };
}

function workerIn(run: LiveRun, names: WorkerOptions, tracer?: Tracer): Required<WorkerRecorder> {
  const worker = run.addWorker(names);
  const conversation = run.addConversation({ agent: names.agentId }, tracer && { tracer });
  const startReply = (model: string | undefined): void => {
    if (tracer && conversation?.spans)
      conversation.spans.current = { tracer, provider: names.provider, model };
  };
  const recorded = new WeakMap<ToolCall, PendingCall | undefined>();
  let current: { given: Turn | undefined; turn: ModelTurn } | undefined;
  let defined: readonly ToolDefinition[] | undefined;
  return {
    record(call, prepared, { turn: given = call.reply, tools, ...settings }) {
      const model = names.model ?? call.model ?? UNKNOWN;
      if (!given || given !== current?.given) {
        current = { given, turn: { ...(given ?? LONE_CALL_TURN), at: Date.now(), model } };
        startReply(model);
      }
      if (tools !== defined) run.define(tools);
      defined = tools;
      const tool = findTool(tools, call);
      const toolNames = tool ? undefined : tools.map(qualifiedName);
      const repaired = prepared.outcome === "repaired" ? valueText(prepared.input) : undefined;
      const entry = { call, model, prepared, tool, toolNames, settings, repaired };
      recorded.set(call, run.addCall(conversation, worker, entry, current.turn));
    },
    recordResult(call, succeeded, output) {
      const open = recorded.get(call);
      recorded.delete(call);
      const result = succeeded ? "succeeded" : "failed";
      const text = output === undefined ? undefined : valueText(output);
      if (open) run.within(conversation, (log) => log.addResult(open, { result, text }));
    },
    recordAnswer: () =>
      run.within(conversation, (log) => {
        startReply(names.model);
        log.addReply({});
        log.follower.end();
      }),
  };
}
