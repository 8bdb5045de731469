import { groupBy } from "../../core/collections";
import { type CountedRuns, countedSlices } from "../countOnce";
import { countedConversations, findingsOf } from "../findings/findings";
import type { Cause } from "../findings/occurrence";
import type { Share } from "../rates";
import type { Step } from "../steps/stepIndex";
import { tally } from "../tally";

/** How often a cause struck, among the times that the runs could have shown it. */
export interface CauseRate extends Share {
  cause: Cause;
  /** Undefined for all tools together. */
  tool: string | undefined;
  of: "checked call" | "result" | "call" | "request";
}

const isCall = ({ type }: Step): boolean => type === "call";
const hasResult = (step: Step): boolean => isCall(step) && step.output !== undefined;
const isRequest = ({ type }: Step): boolean => ["assistant", "error", "aborted"].includes(type);

/** What could show each cause. Malformed calls are counted from run.json, which every harness writes. */
const CHANCES: Record<Exclude<Cause, "malformed">, [CauseRate["of"], (step: Step) => boolean]> = {
  "tool-failed": ["result", hasResult],
  "never-recovered": ["result", hasResult],
  loop: ["call", isCall],
  aborted: ["request", isRequest],
  "cut-off": ["request", isRequest],
  "prompt-cut": ["request", isRequest],
  "provider-error": ["request", isRequest],
};

/** A cause that the runs could not have shown has no measure. */
export function measuresOf(counted: CountedRuns): CauseRate[] {
  const findings = findingsOf(counted);
  const steps = countedConversations(counted).flatMap(({ conversation }) =>
    conversation.steps.filter(({ history }) => !history),
  );
  const ofSteps = Object.entries(CHANCES).flatMap(([name, [of, isChance]]) => {
    const cause = name as Cause;
    const own = findings.filter((finding) => finding.cause === cause);
    return withEachTool(steps.filter(isChance)).map(([tool, { length: calls }]): CauseRate => {
      const struck = own.filter((finding) => tool === undefined || finding.tool === tool);
      const count = struck.reduce((sum, finding) => sum + finding.count, 0);
      return { cause, tool, of, count: Math.min(count, calls), calls };
    });
  });
  const malformed = withEachTool(countedSlices(counted)).map(([tool, slices]): CauseRate => {
    const { refused: count = 0, calls = 0 } = tally(slices).rate ?? {};
    return { cause: "malformed", tool, of: "checked call", count, calls };
  });
  return [...malformed, ...ofSteps].filter(({ calls }) => calls > 0);
}

function withEachTool<Item extends { tool?: string }>(
  items: Item[],
): [string | undefined, Item[]][] {
  const byTool = [...groupBy(items, ({ tool }) => tool)].filter(([tool]) => tool !== undefined);
  return [[undefined, items], ...byTool];
}
