import { groupBy } from "../../core/collections";
import { plural } from "../../core/json";
import type { Result } from "../../formats/results";
import type { IndexedEvent } from "../eventGroup";
import type { Cost } from "./followUp";
import { loopOf, refusalEndingOf } from "./sequel";
import type { CostlyCause, Endings, ResultRow } from "./summary";

const IN_TOOL: Record<Result, string> = {
  succeeded: "then succeeded",
  failed: "then failed",
  answered: "then ran",
};

const IN_AGENT: Record<Result, string> = {
  succeeded: "ran in the agent",
  failed: "failed in the agent",
  answered: "answered by the agent",
};

/** How an event ended, in a few words. Where Toolmend only `observed`, they say what the agent did. */
export function describeEnd({ group, place }: IndexedEvent, observed: boolean): string {
  const { sequel } = place;
  const result = sequel?.result?.is;
  const inAgent = result && IN_AGENT[result];
  if (group.detail.outcome === "repaired") {
    return (observed ? inAgent : result && IN_TOOL[result]) ?? "result unknown";
  }
  if (result === "succeeded") return IN_AGENT.succeeded;
  const loop = loopOf(sequel);
  const ending = refusalEndingOf(place).replace("-", " ");
  return [result === "failed" && inAgent, ending, loop && `loop of ${loop}`]
    .filter(Boolean)
    .join(" · ");
}

/** `3 recovered, 1 abandoned` */
export function describeEndings({ recovered, refusedAgain, abandoned, unknown }: Endings): string {
  return listCounts({ recovered, "refused again": refusedAgain, abandoned, unknown });
}

/** `2 turns, 1,850 tokens, 3.1 s`, or nothing where the source does not say. */
export function describeCost({ turns, tokens, seconds }: Cost): string {
  return [
    turns !== undefined && plural(turns, "turn"),
    tokens !== undefined && `${tokens.toLocaleString("en")} tokens`,
    seconds !== undefined && describeSeconds(seconds),
  ]
    .filter(Boolean)
    .join(", ");
}

/** `schema-mismatch: path` */
export function describeFault({ reason = "(no reason)", fields }: CostlyCause): string {
  return fields.length > 0 ? `${reason}: ${fields.join(", ")}` : reason;
}

/** `3 succeeded, 1 failed` */
function describeResults(row: ResultRow | undefined): string {
  const { succeeded = 0, failed = 0, answered = 0 } = row ?? {};
  return listCounts({ succeeded, failed, "not marked": answered });
}

/** Each count that is not 0, before its words. */
export function listCounts(counts: Record<string, number>): string {
  return Object.entries(counts)
    .flatMap(([words, count]) => (count > 0 ? `${count} ${words}` : []))
    .join(", ");
}

interface ResultTable {
  title: string;
  note: string;
  columns: { outcome: ResultRow["outcome"]; heading: string }[];
  rows: { tool: string; cells: string[] }[];
}

const RESULT_TABLES = [
  {
    asSent: false,
    title: "What the tool then did",
    note: "A repaired call that succeeds as often as a valid one is evidence that the repair was right.",
    headings: { repaired: "Repaired", valid: "Valid", invalid: "Passed on as sent" },
  },
  {
    asSent: true,
    title: "What the agent did with the calls as sent",
    note: "Toolmend changed nothing here. It would have saved the calls that it would repair and that failed.",
    headings: { repaired: "Would be repaired", valid: "Valid", invalid: "Would be refused" },
  },
] as const;

/** Valid calls beside the others, for the tools that had both kinds or only the others. */
export function resultTables(all: readonly ResultRow[]): ResultTable[] {
  return RESULT_TABLES.flatMap(({ asSent, title, note, headings }) => {
    const own = all.filter((row) => row.asSent === asSent);
    const columns = (["repaired", "invalid", "valid"] as const)
      .filter((outcome) => own.some((row) => row.outcome === outcome))
      .map((outcome) => ({ outcome, heading: headings[outcome] }));
    const rows = [...groupBy(own, ({ tool }) => tool)]
      .filter(([, ofTool]) => ofTool.some(({ outcome }) => outcome !== "valid"))
      .map(([tool, ofTool]) => ({
        tool,
        cells: columns.map(({ outcome }) =>
          describeResults(ofTool.find((row) => row.outcome === outcome)),
        ),
      }));
    return rows.length > 0 ? [{ title, note, columns, rows }] : [];
  });
}

export function describeSeconds(seconds: number): string {
  if (seconds < 0.1) return "under 0.1 s";
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}
