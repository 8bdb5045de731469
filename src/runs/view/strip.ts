import { groupBy } from "../../core/collections";
import { html, type Markup } from "../report/markup";
import { isFailure, type RowMark, type StepRow } from "./rows";

/**
 * From where to where each mark goes, of a height of 10. Words hang from the top, calls stand on the
 * bottom and failures reach across, so colour is not needed to tell them. Later ones are drawn on top.
 */
const EXTENTS: Record<RowMark, [top: number, bottom: number]> = {
  system: [0, 1],
  assistant: [0, 2],
  open: [9, 10],
  ran: [7, 10],
  user: [0, 4],
  rewrite: [4, 6],
  repaired: [5, 10],
  aborted: [2, 8],
  loop: [3, 10],
  refused: [0, 10],
  failed: [0, 10],
};

/** A short conversation leaves the rest of the strip empty, since wide marks would not read as marks. */
const MIN_STRIP_STEPS = 60;

/** A conversation at a glance: one mark for each row. */
export function strip(rows: readonly StepRow[]): Markup {
  const places = groupBy(rows.keys(), (at) => rows[at]?.mark);
  const paths = Object.entries(EXTENTS).map(([mark, [top, bottom]]) => {
    const own = places.get(mark as RowMark)?.map((at) => `M${at}.15 ${top}h.7V${bottom}h-.7z`);
    return own && html`<path class="${mark}" d="${own.join("")}"/>`;
  });
  const label = `${rows.length} steps, ${rows.filter(isFailure).length} of them failures`;
  const width = Math.max(MIN_STRIP_STEPS, rows.length);
  return html`<svg class="strip" role="img" aria-label="${label}" viewBox="0 0 ${width} 10" preserveAspectRatio="none">${paths}</svg>`;
}
