import { plural } from "../../core/json";
import { describeRate } from "../rates";
import {
  CHANCE_ALONE,
  compareResent,
  describeComparison,
  describeLeftOut,
  lacksReplies,
  repliesOf,
  replyRows,
} from "../resent";
import type { Run } from "../run";
import { slicesOf } from "../tally";
import { html, type Markup, section, table } from "./markup";

/** The replies of the newest of `runs` if it is a replay, beside those of its baseline if that is there. */
export function resentSection(runs: readonly Run[]): Markup | undefined {
  const resent = runs.at(-1)?.file?.resent;
  if (!resent) return undefined;
  const baseline = runs.find(({ id }) => id === resent.baseline)?.file?.resent;
  const sides = baseline ? [baseline, resent] : [resent];
  const compared = baseline && compareResent(baseline, resent);
  const rows = replyRows(sides).map(({ end, label, cells }) => {
    const isShifted = compared?.shifts.some((shift) => shift.end === end);
    const drawn = cells.map((cell) => {
      const text =
        typeof cell === "number"
          ? cell
          : html`${describeRate(cell)}<small>${cell.count} of ${cell.calls}</small>`;
      return html`<td class="rate ${isShifted && "shifted"}">${text}</td>`;
    });
    return html`<tr><th scope="row">${label}</th>${drawn}</tr>`;
  });
  const note = [
    `${plural(resent.requests, "request")}, ${plural(resent.samples, "sample")} of each.`,
    !baseline &&
      lacksReplies(resent) &&
      " Not all were answered, and the rates are of those that were.",
    baseline ? " The result holds for these requests." : ` ${CHANCE_ALONE}`,
  ];
  const headings = sides.map(({ change }) =>
    change ? html`Changed<small>${change}</small>` : "Unchanged",
  );
  const verdict =
    compared &&
    html`<p><strong>${describeComparison(compared)}</strong> ${describeLeftOut(compared)}</p>`;
  return section(
    "The model, asked again",
    note,
    html`${verdict}${table(["Reply", ...headings], rows)}`,
  );
}

/** Runs are compared model by model, which for such a pair would say that every tool is no longer called. */
export function triesOtherModel(baseline: Run, changed: Run): boolean {
  if (changed.file?.resent?.baseline !== baseline.id) return false;
  const models = new Set(slicesOf(baseline).map(({ model }) => model));
  return slicesOf(changed).every(({ model }) => !models.has(model));
}

/**
 * Whether replays among `runs` hold replies to requests that the others left unanswered. Their calls
 * are counted by tool and not by request, so those counts cannot be set against each other.
 */
export function answerOtherRequests(runs: readonly Run[]): boolean {
  const isPair = runs.length === 2 && runs[1]?.file?.resent?.baseline === runs[0]?.id;
  return (
    runs.length > 1 &&
    runs.some(({ file }) => {
      const resent = file?.resent;
      return isPair && resent?.paired
        ? repliesOf(resent.paired) < repliesOf(resent.ends)
        : resent && lacksReplies(resent);
    })
  );
}
