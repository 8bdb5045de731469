import { groupBy } from "../../core/collections";
import { plural } from "../../core/json";
import { describeRate, intervalOf, percent } from "../rates";
import {
  type Cell,
  cellKey,
  cellsOf,
  describeRepairs,
  describeTally,
  describeUnrated,
  hasFailures,
  type Slice,
  type Tally,
  tally,
  worstFirst,
} from "../tally";
import { eventsButton, html, type Markup, type MarkupPart, section, table } from "./markup";
import type { Selection } from "./selection";

const MAX_MODELS = 12;
const MAX_TOOLS = 40;
/** A cell with a refusal has the first shade, and one more for each of these that its heat reaches. */
const SHADES = [0.05, 0.15, 0.3] as const;

interface HeatCell extends Cell {
  /** The least refusal rate that its counts support, or 0 if that is too low to tell cells apart. */
  heat: number;
}

export function heatMap(slices: readonly Slice[]): Markup {
  const cells = withHeat(cellsOf(slices));
  const byKey = new Map(cells.map((cell) => [cellKey(cell), cell]));
  const models = [...new Set(cells.map(({ model }) => model))];
  const tools = [...new Set(cells.map(({ tool }) => tool))];
  const shownModels = models.slice(0, MAX_MODELS);
  const byModel = groupBy(slices, ({ model }) => model);
  const byTool = groupBy(slices, ({ tool }) => tool);

  const rows = tools.slice(0, MAX_TOOLS).map((tool) => {
    const total = tally(byTool.get(tool) ?? []);
    const drawn = shownModels.map((model) => {
      const cell = byKey.get(cellKey({ model, tool }));
      return cell
        ? drawCell({ model, tool }, cell.counts, `level-${shadeOf(cell)}`)
        : html`<td class="heat"><span class="note" aria-label="nothing recorded">–</span></td>`;
    });
    return html`<tr><th scope="row">${nameOf({ tool }, tool, total)}</th>${drawn}${models.length > 1 && drawCell({ tool }, total, "sum")}</tr>`;
  });
  const totals = shownModels.map((model) => ({ model, total: tally(byModel.get(model) ?? []) }));
  const lastRow = html`<tr><th scope="row" class="sum">All tools</th>${totals.map(({ model, total }) => drawCell({ model }, total, "sum"))}${models.length > 1 && drawCell({}, tally(slices), "sum")}</tr>`;
  const headings = [
    "Tool",
    ...totals.map(({ model, total }) => nameOf({ model }, model, total)),
    ...(models.length > 1 ? ["All models"] : []),
  ];
  const note = [
    cells.some(({ counts }) => counts.rate)
      ? `Malformed calls, worst first. A range in brackets is the rate's 95% interval. A cell with a refusal is shaded, and more for each of ${SHADES.map(percent).join(", ")} that its whole interval reaches.`
      : "Most refusals first, and shaded by their number, since these runs do not count valid calls.",
    (models.length > MAX_MODELS || tools.length > MAX_TOOLS) &&
      ` The worst ${shownModels.length} of ${models.length} models and ${rows.length} of ${tools.length} tools are shown. The totals hold them all.`,
  ];
  return section("Which model breaks which tool", note, table(headings, [...rows, lastRow]));
}

/** Hottest first. */
function withHeat(cells: readonly Cell[]): HeatCell[] {
  const byRate = cells.some(({ counts }) => counts.rate);
  const most = cells.reduce((max, { counts }) => Math.max(max, counts.refused), 1);
  const heatOf = ({ refused, rate }: Tally): number => {
    if (!byRate) return (refused / most) * SHADES[2];
    const least = rate ? intervalOf({ count: rate.refused, calls: rate.calls }).low : 0;
    return least < SHADES[0] ? 0 : least;
  };
  return cells
    .map((cell) => ({ ...cell, heat: heatOf(cell.counts) }))
    .sort((a, b) => b.heat - a.heat || worstFirst(a.counts, b.counts));
}

function shadeOf({ counts, heat }: HeatCell): number {
  return counts.refused === 0 ? 0 : 1 + SHADES.filter((least) => heat >= least).length;
}

function nameOf(selection: Selection, name: string, counts: Tally): MarkupPart {
  return hasFailures(counts) ? eventsButton(selection, name) : name;
}

function drawCell(selection: Selection, counts: Tally, look: string): Markup {
  if (!hasFailures(counts))
    return html`<td class="heat note ${look}">${describeTally(counts)}</td>`;
  const label = `${Object.values(selection).join(", ") || "All"}: ${describeTally(counts, describeRate)}`;
  return html`<td class="heat ${look}">${eventsButton(selection, cellText(counts), label)}</td>`;
}

function cellText(counts: Tally): Markup {
  const { rate } = counts;
  const failures = rate ?? counts;
  const refused = rate
    ? `${describeRate({ count: rate.refused, calls: rate.calls })} refused`
    : `${counts.refused} refused`;
  const details = [
    rate && `${rate.refused} of ${plural(rate.calls, "call")}`,
    failures.repairs > 0 && describeRepairs(failures),
    failures.aborted > 0 && `${failures.aborted} aborted`,
  ].filter(Boolean);
  const unrated = describeUnrated(counts);
  return html`${failures.refused > 0 ? html`<strong>${refused}</strong>` : html`<span>${refused}</span>`}<small>${details.join(" · ")}</small>${unrated && html`<small>${unrated}</small>`}`;
}
