import type { Problem } from "../../io/problem";
import type { FailureGroup } from "../../runs/findings/findings";
import type { Row } from "../../runs/rows";
import type { Run, RunEvent } from "../../runs/run";
import type { Conversation } from "../../runs/steps/stepIndex";
import type { Slice } from "../../runs/tally";
import type { Suggestion } from "../../suggest/suggest";

export type Grouping = "step" | "model" | "tool" | "repair";

export interface ViewOptions {
  groupBy: Grouping;
  acrossRuns: boolean;
  refusalsOnly: boolean;
  text: string;
}

/** What the rows under a node are split by, in order. */
export type Level = "step" | "worker" | "model" | "tool" | "kind";

export type RunRow = { run: Run; row: Row };

/** An item of the runs tree. Its `id` is the same from one refresh to the next. */
export type Node = { id: string } & NodeContent;

type NodeContent =
  /** `slices` are those that the filters leave. `mark` says why figures across runs leave it out. */
  | { is: "run"; run: Run; slices: readonly Slice[]; mark: string | undefined }
  | { is: "group"; level: Level; label: string; slices: Slice[]; below: readonly Level[] }
  /** Equal rows of one or more worker runs. */
  | { is: "row"; rows: RunRow[] }
  | ({ is: "event"; nth: number; total: number } & RunEvent)
  /** Of one run, or of all. */
  | { is: "findings"; findings: FailureGroup[] }
  | { is: "finding"; finding: FailureGroup }
  | { is: "conversations"; run: Run }
  | { is: "conversation"; run: Run; conversation: Conversation }
  | { is: "suggestions"; children: Node[] }
  | { is: "suggestion"; suggestion: Suggestion }
  | { is: "problem"; problem: Problem }
  | { is: "note"; label: string }
  /** Ends a long list. `list` is the id of its parent. */
  | { is: "more"; list: string; left: number };
