import { cut, type Path } from "../core/json";
import { fieldName } from "../core/verdict";
import type { ProviderName } from "./providers";

/** One thing that a provider does not take in a request. */
export interface Rule {
  /** Names a row of docs/codes.md. */
  code: string;
  about: "history" | "tools";
  /** With "any", the request breaks the API's own terms. */
  providers: readonly ProviderName[] | "any";
  /** Many good requests break it, so it is suspected only where something points at it. */
  isCommon?: true;
  /** Only some of the provider's versions reject it, so it is never reported before a rejection. */
  varies?: true;
}

/** One place where a request breaks a rule. Its words quote no message. */
export interface RequestFault {
  rule: Rule;
  /** In the request. */
  path: Path;
  tool?: string;
  problem: string;
  /** What the mend does. It starts with a verb. */
  change: string;
  /** What an error about it would quote. */
  clue?: string;
}

export function isRejectedBy({ providers }: Rule, asked: readonly ProviderName[]): boolean {
  return providers === "any" || providers.some((provider) => asked.includes(provider));
}

const MAX_LISTED = 10;

/** A line for each of the first few, which starts with its place. */
export function listFaults(faults: readonly RequestFault[], say: "problem" | "change"): string {
  const lines = faults.slice(0, MAX_LISTED).map((fault) => {
    const tool = fault.tool === undefined ? "" : ` (${cut(fault.tool, 100)})`;
    return `${fieldName(fault.path)}${tool}: ${fault[say]}`;
  });
  const left = faults.length - lines.length;
  return [...lines, ...(left > 0 ? [`… and ${left} more.`] : [])].join("\n");
}

/** The rules of two providers may find the same thing. */
export function onePerPlace<Fault extends Pick<RequestFault, "rule" | "path">>(
  faults: readonly Fault[],
): Fault[] {
  const seen = new Set<string>();
  return faults.filter(
    ({ rule, path }) => seen.size < seen.add(`${rule.code} ${path.join("/")}`).size,
  );
}
