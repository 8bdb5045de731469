import { describeRate } from "../rates";
import type { Run } from "../run";
import { describeTally, hasFailures, slicesOf, type Tally, tally } from "../tally";
import { bar, eventsButton, html, type Markup, section, table } from "./markup";

const MAX_RUNS = 30;

/** `runs` is oldest first. */
export function trend(runs: readonly Run[]): Markup {
  const points = runs.slice(-MAX_RUNS).map((run) => ({ run, tally: tally(slicesOf(run)) }));
  const byRate = points.every(
    ({ tally }) => tally.rate?.repaired !== undefined || !hasFailures(tally),
  );
  const lengths = ({ refused, repaired, repairs, rate }: Tally): [number, number] =>
    byRate && rate
      ? [rate.refused / rate.calls, (rate.repaired ?? 0) / rate.calls]
      : [refused, repaired ?? repairs];
  const longest =
    Math.max(...points.map(({ tally }) => lengths(tally).reduce((a, b) => a + b))) || 1;
  const rows = points.map(({ run, tally }) => {
    const [refused, repaired] = lengths(tally);
    const name = hasFailures(tally) ? eventsButton({ run: run.path }, run.id) : run.id;
    return html`<tr><th scope="row">${name}${run.file?.imported && html`<small>imported</small>`}</th><td class="count note">${formatTime(run.time)}</td><td class="wide">${bar(refused / longest, repaired / longest)}</td><td>${describeTally(tally, describeRate)}</td></tr>`;
  });
  const note = [
    byRate
      ? "Oldest first. Bars show the share of calls:"
      : "Oldest first. Bars show counts, since not every run counts its valid calls:",
    " solid for refused, hatched for repaired.",
    runs.length > MAX_RUNS && ` The last ${MAX_RUNS} of ${runs.length} runs are shown.`,
  ];
  return section("Trend across runs", note, table(["Run", "Started (UTC)", "", "Calls"], rows));
}

function formatTime(time: number): string {
  return new Date(time).toISOString().slice(0, 16).replace("T", " ");
}
