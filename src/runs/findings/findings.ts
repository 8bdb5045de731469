import { groupBy } from "../../core/collections";
import type { CountedRuns } from "../countOnce";
import type { IndexedEvent } from "../eventGroup";
import type { Selection } from "../report/selection";
import type { Run } from "../run";
import type { Conversation, Step } from "../steps/stepIndex";
import { malformedCalls } from "./malformed";
import type { Cause, Occurrence } from "./occurrence";
import { occurrencesIn } from "./occurrences";

/** A place that shows a finding. A run with no steps has only the event. */
export interface Example {
  run: Run;
  conversation?: Conversation;
  step?: Step;
  event?: IndexedEvent;
}

/** Failures of one cause, tool and message. */
export interface FailureGroup {
  cause: Cause;
  tool: string | undefined;
  message: string;
  count: number;
  conversations: number;
  /** How many were known only by their text, and how many times the next try worked. */
  inferred: number;
  recovered: number | undefined;
  neverRecovered: number;
  /** The sums of the costs that are known. */
  turns: number | undefined;
  tokens: number | undefined;
  /** How many have a known cost. */
  costed: number;
  /** Turns, with one for each failure whose cost is not known. */
  weight: number;
  /** Where tasks have outcomes. */
  tasks?: Record<"with" | "without", { failed: number; total: number }>;
  /** What picks the events of its calls, where those were refused. */
  selection?: Selection;
  examples(): Example[];
}

export interface RunConversation {
  run: Run;
  conversation: Conversation;
}

export function countedConversations({ runs, includes }: CountedRuns): RunConversation[] {
  return runs.flatMap((run) =>
    run.conversations
      .filter(({ head }) => includes(run, head.agent))
      .map((conversation) => ({ run, conversation })),
  );
}

/** What went wrong in some runs, the costliest first. Their events and steps must have been read. */
export function failuresOf(counted: CountedRuns): FailureGroup[] {
  const conversations = countedConversations(counted);
  const found = conversations.flatMap((place) =>
    occurrencesIn(place.conversation, place.run.finished).map((occurrence) => ({
      ...occurrence,
      place,
    })),
  );
  const groups = groupBy(found, failureKey);
  const findings = [
    ...malformedCalls(counted),
    ...Array.from(groups.values(), (own) => {
      const lost =
        own[0]?.cause === "tool-failed" && failureKey({ ...own[0], cause: "never-recovered" });
      return summed(own, (lost && groups.get(lost)?.length) || 0);
    }),
  ];
  const judged = conversations.filter(({ conversation }) => conversation.head.passed !== undefined);
  if (judged.length > 0) for (const finding of findings) finding.tasks = tasksOf(finding, judged);
  const isEcho = ({ cause }: FailureGroup): number => Number(cause === "never-recovered");
  return findings.sort(
    (a, b) =>
      isEcho(a) - isEcho(b) ||
      b.weight - a.weight ||
      (b.tokens ?? 0) - (a.tokens ?? 0) ||
      b.count - a.count,
  );
}

/** Those to list. A failure's own row says how often it was never recovered from. */
export function mainFindings(findings: readonly FailureGroup[]): FailureGroup[] {
  return findings.filter(({ cause }) => cause !== "never-recovered");
}

/** It stays the same while a run grows. */
export function failureKey({
  cause,
  tool,
  message,
}: Pick<Occurrence, "cause" | "tool" | "message">): string {
  return JSON.stringify([cause, tool, message]);
}

function summed(
  own: (Occurrence & { place: RunConversation })[],
  neverRecovered: number,
): FailureGroup {
  const { cause, tool, message } = own[0] as Occurrence;
  const count = (has: (occurrence: Occurrence) => unknown): number => own.filter(has).length;
  // Failures of one reply are put right in the same turns.
  const replies = [...new Set(own.flatMap(({ cost = [] }) => cost))];
  const hasTokens = replies.length > 0 && replies.every(({ tokens }) => tokens !== undefined);
  const hasRetries = own.some(({ isRecovered }) => isRecovered !== undefined);
  return {
    ...{ cause, tool, message, count: own.length },
    conversations: new Set(own.map(({ place }) => place)).size,
    inferred: count(({ isInferred }) => isInferred),
    recovered: hasRetries ? count(({ isRecovered }) => isRecovered) : undefined,
    neverRecovered,
    costed: count(({ cost }) => cost),
    turns: replies.length || undefined,
    tokens: hasTokens ? replies.reduce((sum, { tokens = 0 }) => sum + tokens, 0) : undefined,
    weight: replies.length + count(({ cost, isUsers }) => !cost && !isUsers),
    selection: cause === "cut-off" && tool ? { tool, reason: "truncated" } : undefined,
    examples: () => own.map(({ place, steps: [step] }) => ({ ...place, step })),
  };
}

function tasksOf(finding: FailureGroup, judged: readonly RunConversation[]): FailureGroup["tasks"] {
  const touched = new Set(finding.examples().map(({ conversation }) => conversation));
  const tasks = { with: { failed: 0, total: 0 }, without: { failed: 0, total: 0 } };
  for (const { conversation } of judged) {
    const side = touched.has(conversation) ? tasks.with : tasks.without;
    side.total++;
    if (!conversation.head.passed) side.failed++;
  }
  return tasks.with.total > 0 ? tasks : undefined;
}
