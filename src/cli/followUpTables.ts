import { describeRetries } from "../runs/follow/retryCost";
import { resultTables } from "../runs/follow/words";
import type { Stats } from "../runs/stats";
import { formatTable, paint } from "./terminal";

/** What `stats` prints of what followed the calls. */
export function followUpTables({ followUps, retries, toolResults }: Stats): string {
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
