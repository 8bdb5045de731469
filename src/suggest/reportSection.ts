import { basename } from "node:path";
import type { IndexedEvent } from "../runs/eventGroup";
import { html, type Markup, type MarkupPart, section } from "../runs/report/markup";
import type { ReportOptions } from "../runs/report/page";
import { isSelected } from "../runs/report/selection";
import { suggestionButton } from "./actions";
import type { Suggested, Suggestion } from "./suggest";
import { detailsOf, suggestionKey } from "./wording";

type ShownIn = ReportOptions["shownIn"];

/** Suggestions as the report shows them: in a section of their own, and beside the causes that they meet. */
export function forReport(suggested: Suggested, shownIn: ShownIn): ReportOptions["suggestions"] {
  const note = [
    "Changes that toolmend.json already has are left out.",
    ...suggested.problems.map(({ message }) => ` ${message}`),
  ];
  const { suggestions, problems } = suggested;
  return {
    section:
      suggestions.length + problems.length > 0 &&
      section("What to change", note, list(suggestions, shownIn)),
    remediesFor: (cause) =>
      suggestions
        .filter(({ events }) => events.some(({ run, group }) => isSelected(cause, run, group)))
        .map((suggestion) => html`<div>${actionOf(suggestion, shownIn)}</div>`),
  };
}

/** Those that concern an event. A sample may have passed over this very call. */
export function forEvent({ suggestions }: Suggested, own: IndexedEvent): MarkupPart {
  const found = suggestions.filter(({ events, sampled }) =>
    events.some(
      ({ group, places }) => group === own.group && (sampled || places.includes(own.place)),
    ),
  );
  return found.length > 0 && list(found, "editor");
}

function list(suggestions: readonly Suggestion[], shownIn: ShownIn): Markup {
  const projects = new Set(suggestions.map(({ config }) => config)).size;
  const items = suggestions.map((suggestion) => {
    const { message, change, folder } = suggestion;
    // A saved report has no editor to try a change in, so it spells it out.
    const more =
      shownIn === "editor"
        ? html` · ${suggestionButton({ is: "suggestion-events", key: suggestionKey(suggestion) }, "Show the events")}`
        : change && html`: <code>${JSON.stringify(change)}</code>`;
    return html`<li><p><strong>${message}${projects > 1 && `, in ${basename(folder)}`}.</strong> ${actionOf(suggestion, shownIn)}${more}</p><p class="note">${detailsOf(suggestion).join(" ")}</p></li>`;
  });
  return html`<ul class="suggestions">${items}</ul>`;
}

function actionOf(suggestion: Suggestion, shownIn: ShownIn): MarkupPart {
  const { action, change } = suggestion;
  return change && shownIn === "editor"
    ? suggestionButton({ is: "try", key: suggestionKey(suggestion) }, `${action}…`)
    : action;
}
