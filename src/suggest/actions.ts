import { html, type Markup } from "../runs/report/markup";

/** What a button beside a suggestion asks of the editor. */
export type SuggestionAction = { is: "try" | "suggestion-events"; key: string };

/** What a button on the page of a trial asks of it. */
export type TrialAction =
  { is: "apply" | "cancel" | "open-config" } | { is: "open-event"; run: string; line: number };

export function suggestionButton(action: SuggestionAction | TrialAction, label: string): Markup {
  return html`<button type="button" class="${action.is}" data-action="${JSON.stringify(action)}">${label}</button>`;
}
