import type { ResultRow } from "../follow/summary";
import { resultTables } from "../follow/words";
import { eventsButton, html, type Markup, section, table } from "./markup";

export function toolResults(all: readonly ResultRow[]): Markup[] {
  return resultTables(all).map(({ title, note, columns, rows }) => {
    const lines = rows.map(({ tool, cells }) => {
      const counts = columns.map(({ outcome }, at) => {
        const cell = cells[at];
        return html`<td>${cell && outcome !== "valid" ? eventsButton({ tool, outcome }, cell) : cell}</td>`;
      });
      return html`<tr><th scope="row">${tool}</th>${counts}</tr>`;
    });
    return section(title, note, table(["Tool", ...columns.map(({ heading }) => heading)], lines));
  });
}
