import { plural } from "../core/json";
import { printable } from "../io/printable";
import type { Replayed } from "../replay/replay";
import { describeShare } from "../runs/rates";
import {
  CHANCE_ALONE,
  compareResent,
  describeComparison,
  describeLeftOut,
  type ResentComparison,
  replyRows,
} from "../runs/resent";
import { formatTable, jsonText, paint, shownPath } from "./terminal";

export function replayText(replayed: Replayed, picksFailures: boolean): string {
  if (replayed.runs.length === 0) return "No reply came, so no run was written.\n";
  const sides = replayed.runs.map(({ resent }) => resent);
  const table = formatTable([
    ["REPLY", ...sides.map(({ change }) => `${change ? "CHANGED" : "UNCHANGED"} (95% INTERVAL)`)],
    ...replyRows(sides).map(({ label, cells }) => [
      label,
      ...cells.map((cell) => (typeof cell === "number" ? `${cell}` : describeShare(cell))),
    ]),
  ]);
  const compared = comparisonOf(replayed);
  const advice = sides[0]?.change ? " Add --compare to send them unchanged as well." : "";
  const { unanswered } = replayed;
  const lines = [
    unanswered > 0 && `It was stopped with ${plural(unanswered, "request")} not answered.`,
    compared && describeLeftOut(compared),
    compared ? paint("bold", describeComparison(compared)) : picksFailures && CHANCE_ALONE + advice,
    ...replayed.runs.map(({ folder }) => `Wrote ${printable(shownPath(folder))}`),
  ];
  return `${table}\n${lines.filter(Boolean).join("\n")}\n`;
}

export function replayJson(replayed: Replayed): string {
  const runs = replayed.runs.map(({ folder, resent }) => ({ folder, ...resent }));
  return `${jsonText({ runs, failures: replayed.failures, comparison: comparisonOf(replayed) }, 2)}\n`;
}

function comparisonOf({ runs: [first, second] }: Replayed): ResentComparison | undefined {
  return first && second && compareResent(first.resent, second.resent);
}
