import type { JudgedTool } from "../core/judge";
import { isOfWholeCall, type Judged } from "../core/judgeCall";
import { qualifiedName } from "../core/names";
import { repairText } from "../core/repairs/asText";
import type { Settings, ToolCall, ToolDefinition } from "../core/types";
import { toPrepared, type Verdict } from "../core/verdict";
import { valueText } from "../formats/content";
import type { Entry } from "../runs/capturedCall";
import { boundedName, UNKNOWN } from "../runs/detailLine";
import type { Action } from "../runs/eventFormat";
import type { Retry } from "../runs/follow/followUp";
import type { ConversationLog, ModelTurn, PendingCall } from "../runs/steps/conversationLog";
import type { Caller, ProxyRun } from "./runLog";

/** Writes one caller's calls into one conversation of a proxy's run. */
export class CallRecorder {
  constructor(
    private readonly run: ProxyRun,
    private readonly caller: Caller,
    private readonly conversation?: ConversationLog,
  ) {}

  record(
    judged: Judged<JudgedTool>,
    tools: readonly JudgedTool[],
    { settings, action, retry }: { settings: Settings; action: Action; retry?: Retry },
    turn: ModelTurn,
  ): PendingCall | undefined {
    const { run, caller, conversation } = this;
    const { call, tool, verdict } = judged;
    const { worker, isNew } = run.workerFor(caller);
    // Each request brings its own copy of every schema, and the others are worth keeping only once.
    if (isNew || !tool) run.define(tools as ToolDefinition[]);
    const model = caller.model ?? call.model ?? UNKNOWN;
    const entry = { ...entryOf(judged, tools, settings), model, action };
    const open = run.addCall(conversation, worker, entry, turn);
    const { followed } = open ?? {};
    if (followed && retry)
      run.within(conversation, (log) => log.follower.addRetry(followed, retry));
    if (retry) run.settings.onRetry?.(retry);
    this.tell(call.name, verdict.outcome, action);
    return open;
  }

  /** A call, or else a whole reply, that passed with no verdict. */
  recordUnchecked(made?: { call: ToolCall; turn: ModelTurn }): PendingCall | undefined {
    const { run, caller, conversation } = this;
    const tool = made?.call.name ?? UNKNOWN;
    run.countUnchecked(run.workerFor(caller).worker, caller.model ?? UNKNOWN, tool);
    this.tell(tool, "unchecked", run.settings.watch ? "watched" : "passed-on");
    return made && run.within(conversation, (log) => log.addUnchecked(made.call, made.turn));
  }

  private tell(tool: string, outcome: string, action: Action): void {
    const { model = UNKNOWN, provider = UNKNOWN } = this.caller;
    this.run.calls++;
    this.run.settings.onCall?.({
      model: boundedName(model),
      provider: boundedName(provider),
      tool: boundedName(tool),
      outcome,
      action,
    });
  }
}

/** A judged call, as a run takes it. */
export function entryOf(
  { call, tool, verdict }: Judged<JudgedTool>,
  tools: readonly JudgedTool[],
  settings: Settings,
): Omit<Entry, "model"> {
  return {
    call,
    prepared: toPrepared(verdict),
    tool: tool as ToolDefinition | undefined,
    toolNames: tool ? undefined : tools.map(qualifiedName),
    settings,
    repaired: repairedText(call, verdict),
  };
}

/** The arguments as the tool gets them. Undefined unless they were repaired. */
export function repairedText({ arguments: sent }: ToolCall, verdict: Verdict): string | undefined {
  if (verdict.outcome !== "repaired") return undefined;
  return repairText(
    valueText(sent),
    verdict.repairs.filter((repair) => !isOfWholeCall(repair)),
  );
}
