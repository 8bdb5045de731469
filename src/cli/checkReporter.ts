import type { Checked } from "../check/call";
import type { Counts } from "../check/summary";
import type { Problem } from "../io/problem";
import type { Gaps } from "./gaps";

/** Turns a check into text as it goes, so that a log of any size needs no more memory. */
export interface Reporter {
  /** `file` is the path as it is shown. */
  batch(file: string, batch: Checked): string;
  end(result: CheckResult): string;
}

export interface CheckResult {
  summary: Counts & { files: number };
  unpinnedRefusals: number;
  /** Those that were checked with no reply. */
  requests: number;
  /** What a provider has rejected, or would. */
  requestFaults: number;
  pinsWritten: number;
  problems: Problem[];
  gaps: Gaps;
  /** A gap fails the check. */
  strict: boolean;
}

export function hasCheckedAny({ summary, requests, requestFaults }: CheckResult): boolean {
  return summary.calls > summary.unchecked || requests + requestFaults > 0;
}
