import { basename } from "node:path";
import { formatDetail } from "../detailLine";
import { endingsIn } from "../follow/summary";
import { describeEndings } from "../follow/words";
import type { Run } from "../run";
import { html, type Markup, section, table } from "./markup";
import { facetsOf, groupsIn } from "./selection";

const MAX_GROUPS = 2000;
const MAX_LINES = 5;

/** Where a click leads in a saved report, which has no editor to open the events in. */
export function eventTable(runs: readonly Run[]): Markup {
  const groups = groupsIn(runs.toReversed());
  const rows = groups.slice(0, MAX_GROUPS).map(({ run, group, repeated }) => {
    const { events, detail } = group;
    const lines = events.slice(0, MAX_LINES).map(({ line }) => line);
    const place = `${basename(run.log.path)}:${lines.join(", ")}${events.length > MAX_LINES ? ", …" : ""}`;
    return html`<tr data-facets="${JSON.stringify(facetsOf(run, group))}"${repeated && html` data-repeated hidden`}><td class="count">${run.id}</td><td><code>${formatDetail(detail)}</code></td><td>${events.length}</td><td>${describeEndings(endingsIn([group]))}</td><td>${place}</td></tr>`;
  });
  const note = [
    "Equal events share a row. No arguments are included.",
    groups.length > MAX_GROUPS && ` The newest ${MAX_GROUPS} of ${groups.length} rows are here.`,
  ];
  const status = html`<p id="events" tabindex="-1"><span id="selected">All events.</span> <button type="button" data-select="{}">Show all</button></p>`;
  return section("Events", note, [
    status,
    table(["Run", "Detail", "Calls", "Ended", "Lines"], rows),
  ]);
}
