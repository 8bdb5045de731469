import { groupBy } from "../../core/collections";
import { fieldsOf } from "../detailLine";
import type { EventGroup } from "../eventGroup";
import { isRefusal } from "../follow/summary";
import { listCounts } from "../follow/words";
import { eventCount } from "../rows";
import type { Slice } from "../tally";
import { bar, eventsButton, html, type Markup, section, table } from "./markup";
import type { Selection } from "./selection";

interface FaultGroup {
  label: string;
  selection: Selection;
  refused: number;
  repaired: number;
}

const MAX_BARS = 15;

export function repairKinds(slices: readonly Slice[]): Markup {
  const rows = slices
    .flatMap((slice) => slice.rows)
    .filter(({ outcome }) => outcome === "repaired");
  const causes = [...groupBy(rows, ({ kind }) => kind)].map(([kind, own]) => ({
    label: kind || "(no kind)",
    selection: { outcome: "repaired", kind: kind ?? "" },
    refused: 0,
    repaired: own.reduce((sum, { count }) => sum + count, 0),
  }));
  return bars(
    "Repairs by kind",
    "A call counts once for each kind that it needed, so these do not add up to calls.",
    "Kind",
    causes,
  );
}

export function refusalReasons(groups: readonly EventGroup[]): Markup {
  const refusals = groups.filter(isRefusal);
  const causes = [...groupBy(refusals, ({ detail }) => detail.reason)].map(([reason, own]) => ({
    label: reason ?? "(no reason)",
    selection: { outcome: "invalid", reason: reason ?? "" },
    refused: eventCount(own),
    repaired: 0,
  }));
  return bars("Refusals by reason", "Counted from the events.", "Reason", causes);
}

export function failingFields(groups: readonly EventGroup[]): Markup {
  const causes = new Map<string, FaultGroup>();
  for (const { detail, events } of groups) {
    for (const field of fieldsOf(detail)) {
      const selection = { tool: detail.tool, field };
      const key = JSON.stringify(selection);
      const cause = causes.get(key) ?? {
        label: `${detail.tool} › ${field}`,
        selection,
        refused: 0,
        repaired: 0,
      };
      cause[detail.outcome === "invalid" ? "refused" : "repaired"] += events.length;
      causes.set(key, cause);
    }
  }
  return bars(
    "Fields that fail most",
    "Calls in which the field was refused (solid) or repaired (hatched).",
    "Field",
    [...causes.values()],
  );
}

function bars(title: string, note: string, heading: string, causes: FaultGroup[]): Markup {
  const total = ({ refused, repaired }: FaultGroup): number => refused + repaired;
  const shown = causes.sort((a, b) => total(b) - total(a)).slice(0, MAX_BARS);
  const longest = Math.max(1, ...shown.map(total));
  const rows = shown.map(({ label, selection, refused, repaired }) => {
    return html`<tr><th scope="row">${eventsButton(selection, label)}</th><td class="wide">${bar(refused / longest, repaired / longest)}</td><td class="count">${listCounts({ refused, repaired })}</td></tr>`;
  });
  const rest = causes.length > MAX_BARS && ` The first ${MAX_BARS} of ${causes.length} are shown.`;
  return section(
    title,
    [note, rest],
    rows.length > 0 ? table([heading, "", "Calls"], rows) : html`<p>None.</p>`,
  );
}
