import type { Run } from "../run";
import { describeTally, slicesOf, type Tally, tally } from "../tally";
import { type Comparison, compareRuns } from "./compare";
import { bar, eventsButton, html, type Markup, section, table } from "./markup";

const MAX_RUNS = 30;
const MAX_COMPARED = 50;

/** `runs` is oldest first. */
export function trend(runs: readonly Run[]): Markup {
  const points = runs.slice(-MAX_RUNS).map((run) => ({ run, tally: tally(slicesOf(run)) }));
  const byRate = points.every(({ tally }) => tally.rate?.repaired !== undefined);
  const lengths = ({ refused, repaired, repairs, rate }: Tally): [number, number] =>
    byRate && rate
      ? [rate.refused / rate.calls, (rate.repaired ?? 0) / rate.calls]
      : [refused, repaired ?? repairs];
  const longest =
    Math.max(...points.map(({ tally }) => lengths(tally).reduce((a, b) => a + b))) || 1;
  const rows = points.map(({ run, tally }) => {
    const [refused, repaired] = lengths(tally);
    return html`<tr><th scope="row">${runButton(run)}</th><td class="count note">${formatTime(run.time)}</td><td class="wide">${bar(refused / longest, repaired / longest)}</td><td class="count">${describeTally(tally)}</td></tr>`;
  });
  const note = [
    byRate
      ? "Oldest first. Bars show the share of calls."
      : "Oldest first. Bars show counts, since not every run counts its valid calls.",
    runs.length > MAX_RUNS && ` The last ${MAX_RUNS} of ${runs.length} runs are shown.`,
  ];
  return section("Trend across runs", note, table(["Run", "Started (UTC)", "", "Calls"], rows));
}

const CHANGES: Record<Comparison["change"], string> = {
  worse: "▲ worse",
  better: "▼ better",
  same: "= same",
  "not called": "– not called",
};

export function comparison(earlier: Run, later: Run): Markup {
  const compared = compareRuns(earlier, later);
  const rows = compared.slice(0, MAX_COMPARED).map(({ model, tool, before, after, by, change }) => {
    const side = (run: Run, counts: Tally | undefined): Markup =>
      counts && counts.refused + counts.repairs > 0
        ? html`<td>${eventsButton({ run: run.path, model, tool }, describeTally(counts))}</td>`
        : html`<td class="note">${counts ? describeTally(counts) : "nothing recorded"}</td>`;
    const basis = change !== "not called" && html` <small>by ${by}</small>`;
    return html`<tr><td class="count"><span class="${change === "worse" && "worse"}">${CHANGES[change]}</span>${basis}</td><td class="count">${model}</td><th scope="row">${tool}</th>${side(earlier, before)}${side(later, after)}</tr>`;
  });
  const note = [
    `${later.id} against ${earlier.id}. What got worse comes first, and refusals outweigh repairs.`,
    compared.length > MAX_COMPARED && ` The first ${MAX_COMPARED} of ${compared.length} are shown.`,
  ];
  const body =
    rows.length > 0
      ? table(["Change", "Model", "Tool", earlier.id, later.id], rows)
      : html`<p>Nothing failed in either run.</p>`;
  return section("What changed", note, body);
}

function runButton(run: Run): Markup {
  return html`${eventsButton({ run: run.path }, run.id)}${run.file?.replay && html` <small>replay</small>`}`;
}

function formatTime(time: number): string {
  return new Date(time).toISOString().slice(0, 16).replace("T", " ");
}
