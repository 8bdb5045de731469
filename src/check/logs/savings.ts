import { plural } from "../../core/json";
import type { Verdict } from "../../core/verdict";
import type { Result } from "../../formats/results";
import { causesOf } from "../call";

/** What Toolmend would have done to a log's calls, set against what the agent made of them. */
export interface Savings {
  /** The calls that fail as sent, that are repaired, and that the agent did not run. */
  saved: number;
  /** The calls that Toolmend would have repaired or refused, by their results in the agent. */
  inAgent: Record<"repaired" | "invalid", Record<"succeeded" | "failed" | "unknown", number>>;
}

export function noSavings(): Savings {
  const results = { succeeded: 0, failed: 0, unknown: 0 };
  return { saved: 0, inAgent: { repaired: { ...results }, invalid: { ...results } } };
}

export function addSavings(savings: Savings, verdict: Verdict, result: Result | undefined): void {
  if (verdict.outcome === "valid") return;
  savings.inAgent[verdict.outcome][result && result !== "answered" ? result : "unknown"]++;
  // A linked path is valid as sent, so unwrapping it saves no refusal.
  const failedAsSent = causesOf(verdict).some((kind) => kind !== "markdown-autolink-path");
  if (verdict.outcome === "repaired" && failedAsSent && result !== "succeeded") savings.saved++;
}

export function describeSavings({ saved, inAgent }: Savings): string[] {
  const inAgentLine = (outcome: keyof Savings["inAgent"], verb: string): string[] => {
    const { succeeded, failed, unknown } = inAgent[outcome];
    if (succeeded + failed === 0) return [];
    const parts = [
      failed > 0 && `${failed} failed in the agent`,
      succeeded > 0 && `the agent ran ${succeeded} all the same`,
      unknown > 0 && `the log does not say for ${unknown}`,
    ];
    return [
      `Of the calls that Toolmend would ${verb}, ${AND.format(parts.filter((part) => part !== false))}.`,
    ];
  };
  return [
    ...inAgentLine("repaired", "repair"),
    ...inAgentLine("invalid", "refuse"),
    ...(saved > 0 ? [`Toolmend would have saved ${plural(saved, "refusal")}.`] : []),
  ];
}

const AND = new Intl.ListFormat("en");
