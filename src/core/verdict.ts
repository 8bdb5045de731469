import type { JsonObject, Path } from "./json";
import type { Issue, PreparedInput, RefusalReason, Repair, RepairKind } from "./types";

/** A `PreparedInput` with the detail that an editor needs to point at a field and explain it. */
export type Verdict =
  | { outcome: "valid"; input: JsonObject }
  | { outcome: "repaired"; input: JsonObject; repairs: AppliedRepair[] }
  | Refusal;

export interface Refusal {
  outcome: "invalid";
  reason: RefusalReason;
  issues: LocatedIssue[];
  message: string;
  /** Only the review refuses it, so a plain validator would let it run. */
  fitsSchema?: true;
}

/** One repair. `after` is undefined for a dropped key; for a renamed key both are key names. */
export interface AppliedRepair extends Repair {
  path: Path;
  before: unknown;
  after: unknown;
}

interface LocatedIssue extends Issue {
  path: Path;
  /** For text that is not JSON: the offset at which it stops being JSON. */
  position?: number;
}

export function toPrepared(verdict: Verdict): PreparedInput {
  switch (verdict.outcome) {
    case "valid":
      return verdict;
    case "repaired":
      return {
        outcome: "repaired",
        input: verdict.input,
        repairs: verdict.repairs.map(({ kind, field }) => ({ kind, field })),
      };
    case "invalid":
      return {
        outcome: "invalid",
        reason: verdict.reason,
        issues: verdict.issues.map(({ field, problem }) => ({ field, problem })),
        message: verdict.message,
      };
  }
}

/** A refusal that blames no one field. */
export function wholeRefusal(
  reason: RefusalReason,
  problem: string,
  message: string,
  position?: number,
): Refusal {
  const issues = [{ field: "", path: [], problem, position }];
  return { outcome: "invalid", reason, issues, message };
}

export function repairAt(
  path: Path,
  kind: RepairKind,
  before: unknown,
  after: unknown,
): AppliedRepair {
  return { kind, field: fieldName(path), path, before, after };
}

export function fieldName(path: Path): string {
  let name = "";
  for (let depth = 0; depth < path.length; depth++) {
    const key = path[depth];
    name += typeof key === "number" ? `[${key}]` : depth === 0 ? key : `.${key}`;
  }
  return name;
}

/** `json-array-parse@todos`, as pins and detail lines write a repair. */
export function repairLabel({ kind, field }: { kind: string; field: string }): string {
  return field === "" ? kind : `${kind}@${field}`;
}
