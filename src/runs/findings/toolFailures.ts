import { groupBy } from "../../core/collections";
import { MAX_COSTED_TURNS } from "../follow/follower";
import type { Step } from "../steps/stepIndex";
import type { Finder, Occurrence } from "./occurrence";

/** Calls whose tool failed, and of those the ones after which that tool never worked. */
export const toolFailures: Finder = ({ steps, replies }, isOver) => {
  const calls = steps.filter(({ type }) => type === "call");
  const orphans = steps.filter((step) => step.type === "result" && !step.call && hasFailed(step));
  const found = orphans.map((output): Occurrence => failure(undefined, output));
  for (const own of groupBy(calls, ({ tool }) => tool).values()) {
    // A call with no result may have worked.
    const lastHope = own.findLast((call) => !hasFailed(call.output) && !isRefused(call));
    for (const [at, call] of own.entries()) {
      const { output, turn } = call;
      // A refused call is malformed, whatever the agent then made of it.
      if (!output || !hasFailed(output) || call.verdict === "invalid") continue;
      const occurrence = failure(call, output);
      found.push(occurrence);
      if (output.stopped) continue;
      const next = nextTry(own, at);
      occurrence.isRecovered = next?.output !== undefined && !hasFailed(next.output);
      if (next && next.turn - turn <= MAX_COSTED_TURNS)
        occurrence.cost = replies.slice(turn, next.turn);
      const isLast = !lastHope || lastHope.step < call.step;
      if (isLast && (isOver || replies.length > turn))
        found.push({ ...failure(call, output), cause: "never-recovered" });
    }
  }
  return found;
};

function failure(call: Step | undefined, output: Step): Occurrence {
  return {
    cause: "tool-failed",
    tool: call?.tool,
    message: output.stopped ? "stopped by the user" : output.summary || "failed",
    steps: [call ?? output],
    isInferred: output.inferred,
    isUsers: output.stopped,
  };
}

function hasFailed(output: Step | undefined): boolean {
  return output?.result === "failed" && !output.history;
}

function isRefused({ verdict, output }: Step): boolean {
  return verdict === "invalid" && !output;
}

/** How many of a shell's later calls are searched for the same program. */
const MAX_SEARCHED = 50;

/** Calls of one reply are not each other's retries. */
function nextTry(calls: readonly Step[], at: number): Step | undefined {
  const programOf = (call: Step | undefined): string | undefined =>
    call?.programDigest ?? call?.program;
  const [turn, program] = [calls[at]?.turn ?? 0, programOf(calls[at])];
  return calls
    .slice(at + 1, at + 1 + MAX_SEARCHED)
    .find((call) => call.turn > turn && (!program || (programOf(call) ?? program) === program));
}
