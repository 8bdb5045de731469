import { type CheckedCall, causesOf } from "../check/call";
import { pinState } from "../check/fixtures/pin";
import { boundedName, UNKNOWN } from "../runs/detailLine";
import { formatTable, paint } from "./terminal";

// A cut-off needs a higher token limit and a shape error a better schema or prompt, so they stand apart.
const SECTIONS = {
  cutOff: "Cut off at the token limit",
  endedBadly: "Cut off for another cause",
  aborted: "Stopped by the user, or by a dropped connection",
  invalid: "Refused for their shape",
  repaired: "Repaired (a call counts once for each kind)",
  unchecked: "Not checked",
};

interface CauseRow {
  section: keyof typeof SECTIONS;
  names: [model: string, tool: string, cause: string];
  calls: number;
  history: number;
}

const SECTION_OF_CAUSE = new Map<string, CauseRow["section"]>([
  ["truncated", "cutOff"],
  ["aborted", "aborted"],
]);

const MAX_ROWS = 50;

/** Counts the calls that were not valid, by model, tool and cause. A pin that holds is no finding. */
export class CauseTable {
  private readonly rows = new Map<string, CauseRow>();

  add(call: CheckedCall): void {
    const { verdict } = call;
    if (verdict.outcome === "valid" || pinState(call) === "holds") return;
    const otherEnding =
      call.cutOff !== "token-limit" && causesOf(verdict)[0] === "truncated"
        ? call.cutOff
        : undefined;
    const causes = verdict.outcome === "unchecked" ? ["no schema"] : causesOf(verdict);
    for (const cause of otherEnding ? [otherEnding] : causes) {
      const names: CauseRow["names"] = [
        boundedName(call.model ?? UNKNOWN),
        boundedName(call.name),
        cause,
      ];
      const key = JSON.stringify(names);
      const row = this.rows.get(key) ?? {
        section: otherEnding ? "endedBadly" : (SECTION_OF_CAUSE.get(cause) ?? verdict.outcome),
        names,
        calls: 0,
        history: 0,
      };
      row[call.history ? "history" : "calls"]++;
      this.rows.set(key, row);
    }
  }

  sections(): string[] {
    return Object.entries(SECTIONS).flatMap(([section, title]) => {
      const rows = [...this.rows.values()]
        .filter((row) => row.section === section)
        .sort((a, b) => b.calls - a.calls);
      if (rows.length === 0) return [];
      const columns = rows.some(({ history }) => history > 0) ? 5 : 4;
      const cells = [
        ["MODEL", "TOOL", "CAUSE", "CALLS", "IN HISTORY"],
        ...rows.slice(0, MAX_ROWS).map(({ names, calls, history }) => [...names, calls, history]),
      ];
      const rest = rows.length > MAX_ROWS ? `  … and ${rows.length - MAX_ROWS} more rows.\n` : "";
      return [
        `${paint("bold", title)}\n${formatTable(cells.map((row) => row.slice(0, columns)))}${rest}`,
      ];
    });
  }
}
