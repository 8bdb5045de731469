import { equalJson, plural } from "../core/json";
import type { Settings } from "../core/types";
import { type Rejudged, rejudge, rejudgeAsIs, wouldRun } from "./rejudge";
import type { CapturedCall } from "./sample";

/** What a change does to the captured calls. Those that it leaves alone are only counted. */
export interface Trial {
  tried: number;
  /** Refused now, and would run. */
  rescued: Difference[];
  /** Run now, and would not. */
  stopped: Difference[];
  /** Run now, and would run with other input. */
  altered: Difference[];
}

export interface Difference {
  call: CapturedCall;
  before: Rejudged;
  after: Rejudged;
}

export function tryChange(
  calls: readonly CapturedCall[],
  project: Settings,
  change: Settings,
): Trial {
  const trial: Trial = { tried: calls.length, rescued: [], stopped: [], altered: [] };
  for (const call of calls) {
    const [before, after] = [rejudgeAsIs(call, project), rejudge(call, project, change)];
    if (wouldRun(before) !== wouldRun(after)) {
      trial[wouldRun(after) ? "rescued" : "stopped"].push({ call, before, after });
    } else if (wouldRun(after) && !equalJson(whatRuns(before), whatRuns(after))) {
      trial.altered.push({ call, before, after });
    }
  }
  return trial;
}

export interface TrialCounts {
  tried: number;
  rescued: number;
  stopped: number;
  altered: number;
  /** The rescued calls whose next call is known, and those in which that is just what would now run. */
  retried: number;
  sameAsRetry: number;
}

export function countsOf({ tried, rescued, stopped, altered }: Trial): TrialCounts {
  return {
    tried,
    rescued: rescued.length,
    stopped: stopped.length,
    altered: altered.length,
    retried: rescued.filter(({ call }) => call.retry !== undefined).length,
    sameAsRetry: rescued.filter(isSameAsRetry).length,
  };
}

export function isSameAsRetry({ call, after: [first] }: Difference): boolean {
  return (
    first !== undefined && "input" in first.verdict && equalJson(first.verdict.input, call.retry)
  );
}

/** The model's own correction is the best evidence of what it meant. */
export function describeCorrections({ retried, sameAsRetry }: TrialCounts): string | undefined {
  if (retried === 0) return undefined;
  const corrected = `The model corrected ${retried} of the rescued calls itself`;
  return sameAsRetry === retried
    ? `${corrected}, to the same input.`
    : `${corrected}: ${sameAsRetry} to the same input, and ${retried - sameAsRetry} to another.`;
}

/** `Of 50 captured calls, it rescues 41 and alters no other.` */
export function describeTrial({ tried, rescued, stopped, altered }: TrialCounts): string {
  if (tried === 0) return "No call was captured with its schema, so none could be tried.";
  const effects = [
    rescued > 0 && `rescues ${rescued}`,
    stopped > 0 && `stops ${stopped} that would run now`,
    altered > 0 && `changes the input of ${altered}`,
  ].filter((effect) => effect !== false);
  const rest = effects.length > 0 ? "alters no other" : "alters none";
  const all = stopped + altered > 0 ? effects : [...effects, rest];
  return `Of ${plural(tried, "captured call")}, it ${new Intl.ListFormat("en").format(all)}.`;
}

function whatRuns(rejudged: Rejudged): unknown {
  return rejudged.map(({ call, verdict }) => [call.name, "input" in verdict && verdict.input]);
}
