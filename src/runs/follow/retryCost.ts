import type { EventGroup } from "../eventGroup";
import type { Retry } from "./followUp";

/** What the proxy's own requests cost, beyond those of the agent. */
export interface RetryCost {
  count: number;
  /** How many of them reported their usage. */
  costed: number;
  tokens: number;
  /** The endpoint rejected these too. They cost nothing, and are not in `count`. */
  rejected: number;
}

export const NO_RETRIES: RetryCost = { count: 0, costed: 0, tokens: 0, rejected: 0 };

export function plusRetry(sum: RetryCost, retry: Retry): RetryCost {
  const { tokens, rejected, count = rejected === undefined ? 1 : 0 } = retry;
  return {
    count: sum.count + count,
    costed: sum.costed + (tokens === undefined ? 0 : count),
    tokens: sum.tokens + (tokens ?? 0),
    rejected: sum.rejected + Number(rejected !== undefined),
  };
}

export function retryCostOf(groups: readonly EventGroup[]): RetryCost {
  let sum = NO_RETRIES;
  for (const { detail, events } of groups) {
    if (detail.outcome !== "invalid") continue;
    for (const { sequel } of events) if (sequel?.retry) sum = plusRetry(sum, sequel.retry);
  }
  return sum;
}

/** A sentence or two, if there was a retry. */
export function describeRetries(cost: RetryCost): string | undefined {
  const rejected =
    cost.rejected > 0 && `The endpoint rejected ${cost.rejected} of the proxy's retries.`;
  return [describeRetryCost(cost), rejected].filter(Boolean).join(" ") || undefined;
}

function describeRetryCost({ count, costed, tokens }: RetryCost): string | undefined {
  if (count === 0) return undefined;
  const retries = `The proxy's ${count} ${count === 1 ? "retry" : "retries"}`;
  const spent = `${tokens.toLocaleString("en")} tokens`;
  if (costed === count) return `${retries} cost ${spent}.`;
  return costed === 0
    ? `${retries} reported no usage.`
    : `${retries} cost at least ${spent}: ${count - costed} reported no usage.`;
}
