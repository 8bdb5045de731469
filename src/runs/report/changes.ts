import { groupBy } from "../../core/collections";
import { plural } from "../../core/json";
import { describeRate } from "../rates";
import type { Run } from "../run";
import { describeRepairs, type Slice, type Tally } from "../tally";
import {
  type Comparison,
  compareModels,
  compareRuns,
  MEASURES,
  type Measure,
  shareOf,
} from "./compare";
import { eventsButton, html, type Markup, type MarkupPart, section, table } from "./markup";
import type { Selection } from "./selection";

const MAX_ROWS = 50;
const MAX_NAMED = 10;

interface ComparedSide {
  name: string;
  selection: Selection;
}

export function runChanges(earlier: Run, later: Run): Markup {
  const compared = compareRuns(earlier, later);
  const side = (run: Run): ComparedSide => ({ name: run.id, selection: { run: run.path } });
  const note = `From ${earlier.id} to ${later.id}. A change is marked only where luck is unlikely to explain it.`;
  return section(
    "What changed",
    note,
    compared.length > 0
      ? changeTable(compared, [side(earlier), side(later)], "runs")
      : html`<p>Nothing failed in either run.</p>`,
  );
}

export function modelChanges(slices: readonly Slice[], models: readonly [string, string]): Markup {
  const [first, second] = models;
  const { shared, unshared } = compareModels(slices, models);
  const side = (model: string): ComparedSide => ({ name: model, selection: { model } });
  const count = (change: Comparison["change"]): number =>
    shared.filter((cell) => cell.change === change).length;
  const named = [...unshared.slice(0, MAX_NAMED), ...(unshared.length > MAX_NAMED ? ["…"] : [])];
  const note = [
    shared.length > 0 &&
      `Of ${plural(shared.length, "tool")} that both called, ${second} is clearly worse on ${count("worse")} and clearly better on ${count("better")}.`,
    unshared.length > 0 && ` Recorded for only one of them: ${named.join(", ")}.`,
  ];
  return section(
    `${second} against ${first}`,
    note,
    shared.length > 0
      ? changeTable(shared, [side(first), side(second)], "models")
      : html`<p>No tool is recorded for both.</p>`,
  );
}

/** The two busiest models that share a tool, in the order of `slices`. */
export function modelsToCompare(slices: readonly Slice[]): [string, string] | undefined {
  const models = [...groupBy(slices, ({ model }) => model)].map(([name, own], order) => ({
    name,
    order,
    tools: new Set(own.map(({ tool }) => tool)),
    calls: own.reduce((sum, { calls = 0 }) => sum + calls, 0),
  }));
  const [first, ...others] = models
    .filter(({ calls }) => calls > 0)
    .sort((a, b) => b.calls - a.calls);
  const other = others.find(({ tools }) => [...tools].some((tool) => first?.tools.has(tool)));
  if (!first || !other) return undefined;
  return first.order < other.order ? [first.name, other.name] : [other.name, first.name];
}

function changeTable(
  compared: readonly Comparison[],
  sides: readonly [ComparedSide, ComparedSide],
  of: "runs" | "models",
): Markup {
  const rows = compared.slice(0, MAX_ROWS).map((row) => {
    const { model, tool, before, after, shifts } = row;
    const cells = MEASURES.flatMap((measure) =>
      sides.map(({ selection }, at) => {
        const outcome = measure === "refused" ? "invalid" : "repaired";
        const counts = at === 0 ? before : after;
        const text = rateText(counts, measure, { model, tool, outcome, ...selection });
        return html`<td class="rate ${shifts.some((shift) => shift.measure === measure) && "shifted"}">${text}</td>`;
      }),
    );
    return html`<tr><td class="count">${changeText(row, of)}</td><th scope="row">${tool}${of === "runs" && html`<small>${model}</small>`}</th>${cells}</tr>`;
  });
  const headings = ["Refused", "Repaired"].flatMap((measure) =>
    sides.map(({ name }) => html`${measure}<small>${name}</small>`),
  );
  const rest =
    compared.length > MAX_ROWS &&
    html`<p class="note">The first ${MAX_ROWS} of ${compared.length} are shown.</p>`;
  return html`${table([of === "runs" ? "Change" : sides[1].name, "Tool", ...headings], rows)}${rest}`;
}

function changeText({ change, shifts }: Comparison, of: "runs" | "models"): MarkupPart {
  if (change === "no clear change" && of === "models") return "no clear difference";
  if (shifts.length === 0) return change;
  const why = shifts.map(({ measure, by }) => `${by > 0 ? "more" : "fewer"} ${measure}`);
  return html`<strong>${change === "worse" ? "▲" : "▼"} ${change}</strong><small>${why.join(", ")}</small>`;
}

function rateText(counts: Tally | undefined, measure: Measure, selection: Selection): MarkupPart {
  if (!counts) return html`<span class="note" aria-label="nothing recorded">–</span>`;
  const share = shareOf(counts, measure);
  const failed = measure === "refused" ? counts.refused : counts.repairs;
  const unrated = share && counts.unrated[measure === "refused" ? "refused" : "repairs"] > 0;
  const bare = measure === "refused" ? `${failed} refused` : describeRepairs(counts);
  const text = share ? describeRate(share) : bare;
  return [
    failed > 0 ? eventsButton(selection, text) : text,
    share &&
      html`<small>${share.count} of ${share.calls}${unrated && ", and others with no rate"}</small>`,
  ];
}
