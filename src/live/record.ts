import { settingsOf } from "../core/settings";
import type { ToolDefinition } from "../core/types";
import { toPrepared } from "../core/verdict";
import { messageOf } from "../io/problem";
import type { Turn } from "../runs/follow/follower";
import type { WorkerRecorder } from "../runs/recorder";
import { createRecorder } from "../runs/recorder";
import type { LiveCall, ToolPathOptions } from "./admit";
import { copyOf } from "./copy";

/** `output` is what the tool returned, or its error's text. */
export type ReportResult = (succeeded: boolean, output: unknown) => void;

const failed = new WeakSet<WorkerRecorder>();

/** Records a model's call, and gives the function that records whether its tool then succeeded. */
export function record(
  { call, verdict }: LiveCall,
  tools: readonly ToolDefinition[],
  options: ToolPathOptions,
  turn: Turn,
): ReportResult {
  const { recorder = createRecorder().worker({ agentId: "agent" }) } = options;
  // It comes before the gate, which therefore sees whatever a recorder does to the input.
  const copy = copyOf(call);
  guarded(recorder, () =>
    recorder.record(copy, toPrepared(verdict), { tools, ...settingsOf(options), turn }),
  );
  return (succeeded, output) =>
    guarded(recorder, () => recorder.recordResult?.(copy, succeeded, output));
}

export function recordAnswer({ recorder }: ToolPathOptions): void {
  if (recorder) guarded(recorder, () => recorder.recordAnswer?.());
}

/** A recorder that fails is reported once, and never fails the call. */
function guarded(recorder: WorkerRecorder, work: () => unknown): void {
  const warn = (error: unknown): void => {
    if (!failed.has(recorder)) console.error(`toolmend: the recorder failed: ${messageOf(error)}`);
    failed.add(recorder);
  };
  try {
    const returned = work();
    if (returned instanceof Promise) returned.catch(warn);
  } catch (error) {
    warn(error);
  }
}
