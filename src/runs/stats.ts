import type { Problem } from "../io/problem";
import { countedGroups, countOnce, describeRepeat } from "./countOnce";
import type { EventOutcome } from "./detailLine";
import { countedConversations, type FailureGroup, failuresOf } from "./findings/findings";
import { type RetryCost, retryCostOf } from "./follow/retryCost";
import {
  type CostlyCause,
  costliestCauses,
  type FollowUpRow,
  followUpsOf,
  type ResultRow,
  toolResultsOf,
} from "./follow/summary";
import type { Resent } from "./resent";
import { eventCount, refusalsFirst, sumRows } from "./rows";
import type { Run } from "./run";
import type { StatsRow } from "./runFile";

/** The document that `toolmend stats --json` prints. */
export interface Stats {
  /** Counted from the steps, which the runs of other harnesses lack. */
  steps: { conversations: number; calls: number; tasks: { passed: number; failed: number } };
  /** The costliest first. */
  findings: object[];
  runs: {
    runId: string;
    path: string;
    /** It is an import. */
    replay: boolean;
    resent?: Resent;
    workers: { step: string; agentId: string; toolInputStats: StatsRow[] }[];
  }[];
  totals: StatsRow[];
  /** Calls, counted from the events. */
  events: Record<EventOutcome, number>;
  /** Each refusal once. */
  followUps: FollowUpRow[];
  /** The costliest first. */
  causes: CostlyCause[];
  retries: RetryCost;
  toolResults: ResultRow[];
  /** What is left out of all the above, since its calls are counted in another run. */
  repeats: { path: string; log: string | undefined; countedIn: string; message: string }[];
  problems: Problem[];
}

export function statsOf(runs: readonly Run[], findings = failuresOf(countOnce(runs))): Stats {
  const counted = countOnce(runs);
  const groups = countedGroups(counted);
  const calls = (outcome: EventOutcome): number =>
    eventCount(groups.filter(({ detail }) => detail.outcome === outcome));
  const listed = counted.runs.map((run) => ({
    runId: run.id,
    path: run.path,
    replay: run.file?.imported === true,
    resent: run.file?.resent,
    workers: run.workers
      .filter(({ agentId }) => counted.includes(run, agentId))
      .map(({ step, agentId, rows }) => ({
        step,
        agentId,
        toolInputStats: sumRows(rows),
      })),
  }));
  const conversations = countedConversations(counted).map(({ conversation }) => conversation);
  const tasks = (passed: boolean): number =>
    conversations.filter(({ head }) => head.passed === passed).length;
  return {
    steps: {
      conversations: conversations.length,
      calls: conversations.reduce((sum, conversation) => sum + conversation.calls, 0),
      tasks: { passed: tasks(true), failed: tasks(false) },
    },
    findings: findings.map(findingJson),
    runs: listed,
    totals: sumRows(
      listed.flatMap(({ workers }) => workers.flatMap(({ toolInputStats }) => toolInputStats)),
    ).sort(refusalsFirst),
    events: { repaired: calls("repaired"), invalid: calls("invalid") },
    followUps: followUpsOf(counted),
    causes: costliestCauses(groups),
    retries: retryCostOf(groups),
    toolResults: toolResultsOf(counted),
    repeats: counted.repeats.map((repeat) => ({
      path: repeat.run.path,
      log: repeat.log,
      countedIn: repeat.countedIn.path,
      message: describeRepeat(repeat),
    })),
    problems: runs.flatMap((run) => run.problems),
  };
}

/** A gigabyte of events may all be of one finding. */
const MAX_EXAMPLES = 1000;

function findingJson({
  examples,
  weight: _weight,
  selection: _selection,
  ...finding
}: FailureGroup): object {
  const places = examples().slice(0, MAX_EXAMPLES);
  return {
    ...finding,
    tool: finding.tool ?? null,
    examples: places.map(({ run, conversation, step, event }) => ({
      run: run.id,
      conversation: conversation?.id,
      step: step?.step,
      eventLine: event?.place.line,
    })),
  };
}
