import { plural } from "../core/json";
import type { Problem } from "../io/problem";
import type { CheckedCall, Finding } from "./call";
import { HOW_TO_GET_TOOLS } from "./catalog";
import { pinState } from "./fixtures/pin";
import { describeSavings, type Savings } from "./logs/savings";

export interface Counts {
  calls: number;
  valid: number;
  repaired: number;
  invalid: number;
  unchecked: number;
  drifted: number;
  /** Among `calls`: those that a request quotes and no earlier record shows. */
  history: number;
}

export function emptyCounts(): Counts {
  return { calls: 0, valid: 0, repaired: 0, invalid: 0, unchecked: 0, drifted: 0, history: 0 };
}

export function countCall(counts: Counts, call: CheckedCall): void {
  counts.calls++;
  counts[call.verdict.outcome]++;
  if (call.history) counts.history++;
  if (pinState(call) === "drifted") counts.drifted++;
}

export function describeCounts({
  calls,
  valid,
  repaired,
  invalid,
  unchecked,
  history,
}: Counts): string {
  const quoted = history > 0 ? ` (${history} from history)` : "";
  return `${plural(calls, "call")}${quoted}: ${valid} valid, ${repaired} repaired, ${invalid} refused, ${unchecked} unchecked`;
}

export function problemsOf(file: string, findings: readonly Finding[]): Problem[] {
  return findings
    .filter(({ severity, isOfRequest }) => severity === "error" && !isOfRequest)
    .map(({ range, message }) => ({ file, line: range.start.line + 1, message }));
}

export interface ImportResult extends Savings {
  summary: Counts;
  /** The logs that an earlier run in that folder holds too, in whole or up to where they were then. */
  importedBefore: string[];
  /** How many calls were left out, since another imported log has them. */
  known: number;
  /** Some calls were left out for want of a definition. */
  lacksSchemas: boolean;
  /** What else the user should know, a sentence or two each. */
  notes: string[];
}

/** `agent` is the one whose sessions are imported. */
function howToGetSchemas(agent: string | undefined): string {
  return agent === undefined
    ? HOW_TO_GET_TOOLS
    : `Record ${agent} once in this project, with Record an Agent… or \`toolmend proxy\`, and import again: the schemas then come from that run.`;
}

/** What an import did, a sentence at a time, its result first. */
export function describeImport(result: ImportResult, agent: string | undefined): string[] {
  const { summary, importedBefore, lacksSchemas, notes } = result;
  const { calls, valid, repaired, invalid, unchecked, history } = summary;
  const quoted = history > 0 && unchecked === 0 ? ` (${history} from history)` : "";
  const [again, ...more] = importedBefore;
  return [
    calls > unchecked &&
      `Checked ${plural(calls - unchecked, "call")}${quoted}: ${valid} valid, ${repaired} would be repaired, ${invalid} would be refused.`,
    unchecked > 0 && `The arguments of ${plural(unchecked, "call")} could not be checked.`,
    lacksSchemas && howToGetSchemas(agent),
    ...notes,
    ...describeSavings(result),
    again !== undefined &&
      `${more.length > 0 ? `${importedBefore.length} logs were` : `${again} was`} imported before, and no call counts twice.`,
  ].filter((sentence) => sentence !== false);
}
