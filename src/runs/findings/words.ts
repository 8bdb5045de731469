import { plural } from "../../core/json";
import { describeCost } from "../follow/words";
import { percent } from "../rates";
import type { Conversation } from "../steps/stepIndex";
import type { FailureGroup, RunConversation } from "./findings";
import type { Cause, Occurrence } from "./occurrence";

const CAUSE_NAMES: Record<Cause, string> = {
  malformed: "Malformed call",
  "tool-failed": "Tool failed",
  loop: "Loop",
  "never-recovered": "Never recovered",
  aborted: "Aborted",
  "cut-off": "Cut off",
  "prompt-cut": "Prompt cut",
  "provider-error": "Provider error",
};

/** `edit: text not found` */
export function headline({ tool, message }: Pick<Occurrence, "tool" | "message">): string {
  return tool === undefined ? message : `${tool}: ${message}`;
}

export function times(count: number): string {
  return count === 1 ? "once" : `${count.toLocaleString("en")} times`;
}

export function describeCause({ cause, inferred, count }: FailureGroup): string {
  const note = inferred === 0 ? "" : inferred === count ? " (inferred)" : ` (${inferred} inferred)`;
  return CAUSE_NAMES[cause] + note;
}

/** Where it was met, how it ended and what it cost, a few words each. */
export function factsOf(finding: FailureGroup): string[] {
  const { conversations, recovered, neverRecovered, count, costed, turns, tokens } = finding;
  const cost = describeCost({ turns, tokens });
  return [
    conversations > 1 && `in ${plural(conversations, "conversation")}`,
    recovered !== undefined && `next try worked ${recovered} of ${count}`,
    neverRecovered > 0 && `${neverRecovered} never recovered`,
    cost !== "" && `cost ${costed < count ? "at least " : ""}${cost}`,
  ].filter((fact) => fact !== false);
}

/** The two shares side by side, which is no proof that one brought about the other. */
export function describeTasks({ tasks }: FailureGroup): string | undefined {
  if (!tasks) return undefined;
  const [touched, others] = [tasks.with, tasks.without].map(
    ({ failed, total }) => total > 0 && `${failed} of ${total} (${percent(failed / total)})`,
  );
  return `Tasks failed: ${touched} with it${others ? `, ${others} without` : ""}`;
}

/** `200 conversations, 1,164 calls, 73 failed. 84 of 200 tasks passed.` */
export function describeSteps(
  all: readonly RunConversation[],
  findings: readonly FailureGroup[],
): string {
  const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);
  const calls = sum(all.map(({ conversation }) => conversation.calls));
  const failed = sum(findings.map(({ cause, count }) => (cause === "tool-failed" ? count : 0)));
  const outcomes = all.flatMap(({ conversation }) => conversation.head.passed ?? []);
  const passed = `${outcomes.filter(Boolean).length} of ${plural(outcomes.length, "task")} passed.`;
  const counts = [
    plural(all.length, "conversation"),
    `${calls.toLocaleString("en")} ${calls === 1 ? "call" : "calls"}`,
    ...(failed > 0 ? [`${failed} failed when run`] : []),
  ];
  return `${counts.join(", ")}.${outcomes.length > 0 ? ` ${passed}` : ""}`;
}

/** Its name or number, without any of its text. */
export function nameOf({ id, head }: Conversation): string {
  return head.name ?? `Conversation ${id}`;
}

export function describeOutcome({ head: { passed } }: Conversation): string | undefined {
  return passed === undefined ? undefined : passed ? "task passed" : "task failed";
}
