import { groupBy } from "../../core/collections";
import { type CountedRuns, countedSlices } from "../countOnce";
import { countedConversations } from "../findings/findings";
import type { Cause, Occurrence } from "../findings/occurrence";
import { occurrencesIn } from "../findings/occurrences";
import type { Share } from "../rates";
import type { Step } from "../steps/stepIndex";
import { tally } from "../tally";

/** How often a cause struck, among the times that the runs could have shown it. */
export interface CauseRate extends Share {
  cause: Cause;
  /** Undefined for all tools together. */
  tool: string | undefined;
  of: "checked call" | "result" | "call" | "request";
  /** The calls that could not show it, having no verdict or no result. */
  unseen: number;
  /** The same share in each conversation, as far as steps show it. */
  parts: Share[];
}

const isCall = ({ type }: Step): boolean => type === "call";
const isChecked = (step: Step): boolean => isCall(step) && step.verdict !== "unchecked";
const hasResult = (step: Step): boolean => isCall(step) && step.output !== undefined;
const lacksResult = (step: Step): boolean =>
  isCall(step) && !step.output && step.verdict !== "invalid";
const isRequest = ({ type }: Step): boolean => ["assistant", "error", "aborted"].includes(type);

/** What could show each cause. */
const CHANCES: Record<Cause, [CauseRate["of"], (step: Step) => boolean]> = {
  malformed: ["checked call", isChecked],
  "tool-failed": ["result", hasResult],
  "never-recovered": ["result", hasResult],
  loop: ["call", isCall],
  aborted: ["request", isRequest],
  "cut-off": ["request", isRequest],
  "prompt-cut": ["request", isRequest],
  "provider-error": ["request", isRequest],
};

/** A conversation's own steps, and what went wrong in them. */
interface Examined {
  steps: Step[];
  occurrences: Occurrence[];
}

/** A cause that the runs could not have shown has no rate. */
export function ratesOf(counted: CountedRuns): CauseRate[] {
  const conversations = countedConversations(counted).map(({ run, conversation }) => ({
    steps: conversation.steps.filter(({ history }) => !history),
    occurrences: occurrencesIn(conversation, run.finished),
  }));
  const withoutResult = new Map(
    withEachTool(conversations.flatMap(({ steps }) => steps.filter(lacksResult))),
  );
  const ratesFromSteps = (cause: Cause): CauseRate[] =>
    Array.from(partsByTool(cause, conversations), ([tool, parts]) => {
      const [of] = CHANCES[cause];
      const [calls, count] = [sum(parts, "calls"), sum(parts, "count")];
      const unseen = of === "result" ? (withoutResult.get(tool)?.length ?? 0) : 0;
      return { cause, tool, of, count, calls, unseen, parts };
    });
  return (Object.keys(CHANCES) as Cause[])
    .flatMap((cause) =>
      cause === "malformed" ? malformedRates(counted, conversations) : ratesFromSteps(cause),
    )
    .filter(({ calls }) => calls > 0);
}

/** Counted from run.json, which every harness writes. */
function malformedRates(counted: CountedRuns, conversations: readonly Examined[]): CauseRate[] {
  const cause = "malformed";
  const [[of], byTool] = [CHANCES[cause], partsByTool(cause, conversations)];
  return withEachTool(countedSlices(counted)).map(([tool, slices]) => {
    const { rate, unchecked: unseen } = tally(slices);
    const { refused: count = 0, calls = 0 } = rate ?? {};
    return { cause, tool, of, count, calls, unseen, parts: byTool.get(tool) ?? [] };
  });
}

function partsByTool(
  cause: Cause,
  conversations: readonly Examined[],
): Map<string | undefined, Share[]> {
  const [, isChance] = CHANCES[cause];
  const shares = conversations.flatMap((conversation) =>
    sharesIn(conversation.steps.filter(isChance), struckBy(cause, conversation)),
  );
  return groupBy(shares, ({ tool }) => tool);
}

function struckBy(cause: Cause, { steps, occurrences }: Examined): Step[] {
  if (cause === "malformed") return steps.filter(({ verdict }) => verdict === "invalid");
  // Every call of a loop counts, or a longer loop would be a lower rate.
  return occurrences
    .filter((found) => found.cause === cause)
    .flatMap((found) => (cause === "loop" ? found.steps : found.steps[0]));
}

/** Of one conversation: for all tools together, and for each. */
function sharesIn(chances: Step[], struck: Step[]): (Share & { tool: string | undefined })[] {
  const struckByTool = new Map(withEachTool(struck));
  return withEachTool(chances).map(([tool, { length: calls }]) => ({
    tool,
    calls,
    count: Math.min(calls, struckByTool.get(tool)?.length ?? 0),
  }));
}

function sum<Key extends string>(items: readonly Record<Key, number>[], key: Key): number {
  return items.reduce((total, item) => total + item[key], 0);
}

function withEachTool<Item extends { tool?: string }>(
  items: Item[],
): [string | undefined, Item[]][] {
  const byTool = [...groupBy(items, ({ tool }) => tool)].filter(([tool]) => tool !== undefined);
  return [[undefined, items], ...byTool];
}
