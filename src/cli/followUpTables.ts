import { plural } from "../core/json";
import { describeRetries } from "../runs/follow/retryCost";
import {
  describeCost,
  describeCosted,
  describeEndings,
  describeFault,
  resultTables,
} from "../runs/follow/words";
import type { Stats } from "../runs/stats";
import { formatTable, paint } from "./terminal";

const MAX_CAUSES = 5;

/** What `stats` prints of what followed the calls. */
export function followUpTables({ followUps, causes, retries, toolResults }: Stats): string {
  const retried = describeRetries(retries);
  return [
    titled(
      "What followed each refusal",
      ["MODEL", "TOOL", "RECOVERED", "REFUSED AGAIN", "ABANDONED", "UNKNOWN"],
      followUps.map(({ model, tool, recovered, refusedAgain, abandoned, unknown }) => [
        model,
        tool,
        recovered,
        refusedAgain,
        abandoned,
        unknown,
      ]),
    ),
    titled(
      "The causes that cost most",
      ["TOOL", "CAUSE", "REFUSALS", "COST", "ENDED"],
      causes
        .slice(0, MAX_CAUSES)
        .map((cause) => [
          cause.tool,
          describeFault(cause),
          cause.refusals,
          [describeCost(cause), describeCosted(cause)].filter(Boolean).join(" ") || "-",
          describeEndings(cause) + (cause.loops > 0 ? ` (${plural(cause.loops, "loop")})` : ""),
        ]),
    ),
    retried ? `${retried}\n\n` : "",
    ...resultTables(toolResults).map(({ title, columns, rows }) =>
      titled(
        title,
        ["TOOL", ...columns.map(({ heading }) => heading.toUpperCase())],
        rows.map(({ tool, cells }) => [tool, ...cells.map((cell) => cell || "-")]),
      ),
    ),
  ].join("");
}

function titled(title: string, headings: string[], rows: (string | number)[][]): string {
  return rows.length > 0 ? `${paint("bold", title)}\n${formatTable([headings, ...rows])}\n` : "";
}
