import { CUT_OFF_CAUSES } from "../findings/endings";
import { occurrencesIn } from "../findings/occurrences";
import type { Conversation, Step } from "../steps/stepIndex";

/** How a step is drawn, in the strip and beside its text. */
export type RowMark =
  | "system"
  | "user"
  | "assistant"
  | "rewrite"
  | "ran"
  | "open"
  | "repaired"
  | "loop"
  | "aborted"
  | "refused"
  | "failed";

/** A step as it is shown. A call and its result are one row. */
export interface StepRow {
  step: Step;
  mark: RowMark;
  title: string;
  /** What happened, in a few words each. */
  status: string[];
  /** The failed call that this one is the next try after. */
  previous?: Step;
}

const FAILURES: readonly RowMark[] = ["failed", "refused", "loop", "aborted"];

export function isFailure({ mark }: StepRow): boolean {
  return FAILURES.includes(mark);
}

const TITLES: Partial<Record<Step["type"], [RowMark, string]>> = {
  system: ["system", "System"],
  user: ["user", "User"],
  compaction: ["rewrite", "The history was rewritten"],
  mend: ["repaired", "Toolmend mended the request"],
  truncation: ["failed", "The server cut the prompt"],
  aborted: ["aborted", "Aborted"],
  error: ["failed", "Provider error"],
};

/** Where Toolmend only `observed`, a verdict says what it would have done. */
export function rowsOf(conversation: Conversation, isOver: boolean, observed: boolean): StepRow[] {
  const lost = new Set<Step>();
  const inLoop = new Set<Step>();
  for (const { cause, steps } of occurrencesIn(conversation, isOver)) {
    if (cause === "never-recovered") lost.add(steps[0]);
    for (const step of cause === "loop" ? steps : []) inLoop.add(step);
  }
  const lastCalls = new Map<string | undefined, StepRow>();
  return conversation.steps.flatMap((step, at, steps): StepRow | StepRow[] => {
    if (step.type === "result" && step.call !== undefined) return [];
    if (step.type === "assistant") return replyRow(step, steps[at + 1]);
    if (step.type !== "call" && step.type !== "result") {
      const [mark, title] = TITLES[step.type] ?? ["system", step.type];
      const status = step.status ? [`status ${step.status}`] : [];
      if (step.result === "failed")
        return { step, mark: "failed", title, status: ["in vain", ...status] };
      return { step, mark, title, status };
    }
    const row = callRow(step, observed);
    if (inLoop.has(step)) row.status.push("in a loop");
    if (inLoop.has(step) && !isFailure(row)) row.mark = "loop";
    if (lost.has(step)) row.status.push("never recovered");
    const last = lastCalls.get(step.tool);
    const isRetry = last && last.step.turn < step.turn && last.step.program === step.program;
    if (isRetry && (last.mark === "failed" || last.mark === "refused")) row.previous = last.step;
    lastCalls.set(step.tool, row);
    return row;
  });
}

/** A reply that is nothing but calls needs no row of its own. */
function replyRow(step: Step, next: Step | undefined): StepRow[] {
  const ending = step.cutOff && CUT_OFF_CAUSES[step.cutOff];
  const isSaidNext = next?.type === "error" || next?.type === "aborted" || next?.cutOff;
  if (!step.length && !step.hasReasoning && (next?.type === "call" || isSaidNext)) return [];
  if (!ending || isSaidNext) return [{ step, mark: "assistant", title: "Assistant", status: [] }];
  const mark = ending.cause === "aborted" ? "aborted" : "failed";
  return [{ step, mark, title: "Assistant", status: [ending.message] }];
}

function callRow(step: Step, observed: boolean): StepRow {
  const { tool, verdict, summary, cutOff } = step;
  const output = step.type === "result" ? step : step.output;
  const row = { step, title: tool ?? "A result with no call" };
  const result = describeResult(output);
  if (cutOff === "interrupted") return { ...row, mark: "aborted", status: ["aborted"] };
  if (verdict === "invalid" || verdict === "repaired") {
    const done = verdict === "invalid" ? "refused" : "repaired";
    const said = [`${observed ? "would be " : ""}${done}`, summary].filter(Boolean).join(": ");
    const isRefused = verdict === "invalid" && output?.result !== "succeeded";
    const mark = isRefused ? "refused" : output?.result === "failed" ? "failed" : "repaired";
    return { ...row, mark, status: [said, ...result] };
  }
  const mark = !output ? "open" : output.result !== "failed" ? "ran" : "failed";
  const none = step.action === "asked-again" ? "not run" : "no result";
  return { ...row, mark: output?.stopped ? "aborted" : mark, status: output ? result : [none] };
}

function describeResult(output: Step | undefined): string[] {
  if (output?.stopped) return ["stopped by the user"];
  if (output?.result === "failed") return [output.inferred ? "failed (inferred)" : "failed"];
  return output ? [output.result === "succeeded" ? "succeeded" : "ran"] : [];
}

/** What the model heard of a refusal's message. */
export function describeMessage({ action }: Step, observed: boolean): string {
  if (observed) return "Toolmend would have told the model";
  if (action === "passed-on") return "Passed on as sent, so the model never got this";
  return action === "withheld" ? "The agent got a stand-in that holds this" : "The model was told";
}

/** `turn 3 · 1,200 tokens · 12:00:01`, in UTC. */
export function describePlace({ turn, reply, time: own, type, history, verdict }: Step): string {
  const isOfReply = type === "assistant" || type === "call";
  const time = own ?? (isOfReply ? reply?.time : undefined);
  return [
    history ? "before this run" : verdict === "unchecked" && "arguments not checked",
    isOfReply && turn > 0 && `turn ${turn}`,
    isOfReply && reply?.tokens && `${reply.tokens.toLocaleString("en")} tokens`,
    time && Math.abs(time) < 1e14 && new Date(time).toISOString().slice(11, 19),
  ]
    .filter(Boolean)
    .join(" · ");
}
