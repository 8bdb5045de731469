import type { Step } from "../steps/stepIndex";
import type { Finder, Occurrence } from "./occurrence";

const REPEATS = 3;

/**
 * The same call with the same result, again and again with no progress between. Progress is something
 * new to the conversation: a call that did not fail, or words of the user's.
 */
export const loops: Finder = ({ steps }) => {
  const found: Occurrence[] = [];
  const seen = new Set<string>();
  const repeats = new Map<string, Occurrence["steps"]>();
  for (const step of steps) {
    if (step.history || (step.type !== "call" && step.type !== "user")) continue;
    const outcome = outcomeOf(step);
    const key = `${step.digest} ${outcome}`;
    const mayBeProgress = step.output?.result !== "failed" && step.verdict !== "invalid";
    if (mayBeProgress && !seen.has(key)) repeats.clear();
    seen.add(key);
    const earlier = repeats.get(key);
    if (outcome === undefined || earlier?.at(-1)?.turn === step.turn) continue;
    if (!earlier) repeats.set(key, [step]);
    else if (earlier.push(step) === REPEATS) found.push(loopOf(earlier));
  }
  for (const loop of found) loop.cost = loop.steps.slice(1).flatMap(({ reply }) => reply ?? []);
  return found;
};

/** Undefined where it is not known, or the user stopped it. */
function outcomeOf({ output, verdict, cutOff }: Step): string | undefined {
  if (output?.stopped || cutOff === "interrupted") return undefined;
  return verdict === "invalid" && output?.result !== "succeeded" ? "refused" : output?.digest;
}

function loopOf(steps: Occurrence["steps"]): Occurrence {
  const [{ tool, output, verdict }] = steps;
  const result =
    verdict === "invalid" ? "refusal" : output?.result === "failed" ? "error" : "result";
  return { cause: "loop", tool, message: `the same call with the same ${result}`, steps };
}
