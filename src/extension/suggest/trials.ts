import * as vscode from "vscode";
import { UserError } from "../../io/problem";
import type { Run } from "../../runs/run";
import type { SuggestionAction } from "../../suggest/actions";
import { sizeOf } from "../../suggest/eventSet";
import type { Suggestion } from "../../suggest/suggest";
import { detailsOf, suggestionKey } from "../../suggest/wording";
import { pick } from "../questions";
import { MAX_LISTED_EVENTS, pickAmong } from "../runs/pickEvent";
import type { RunStore } from "../runs/store";
import { asText, inform, showFailure } from "../ui";
import type { Suggestions } from "./suggestions";
import { TrialPanel } from "./trialPanel";

/** What a user does with a suggestion. One trial is open at a time. */
export class Trials implements vscode.Disposable {
  open: TrialPanel | undefined;

  constructor(
    private readonly store: RunStore,
    private readonly suggestions: Suggestions,
  ) {}

  dispose(): void {
    this.open?.panel.dispose();
  }

  /** From the view's menu: asks which. */
  async pick(): Promise<void> {
    const { store } = this;
    await store.ready;
    await store.readAll(store.ownRuns);
    const { suggestions, problems } = await this.suggestions.current(store.ownRuns);
    if (suggestions.length === 0) {
      return inform(problems[0]?.message ?? "The runs suggest no change.");
    }
    const items = suggestions.map((suggestion) => ({
      suggestion,
      label: asText(suggestion.message),
      description: asText(vscode.workspace.asRelativePath(suggestion.config)),
      detail: asText([`${suggestion.action}.`, ...detailsOf(suggestion)].join(" ")),
    }));
    const picked = await pick(items, "Try which change? Nothing is written until you confirm it.");
    await this.try(picked.suggestion);
  }

  /** From a page or a link that was drawn for these runs. */
  async act(runs: readonly Run[], { is, key }: SuggestionAction): Promise<void> {
    const { suggestions } = await this.suggestions.current(runs);
    const suggestion = suggestions.find((candidate) => suggestionKey(candidate) === key);
    if (!suggestion) throw new UserError("The runs no longer suggest that change.");
    await (is === "try" ? this.try(suggestion) : showEvents(suggestion));
  }

  /** A change that lies outside toolmend.json has only its advice and its events to show. */
  async try(suggestion: Suggestion): Promise<void> {
    const { change } = suggestion;
    if (!change) return advise(suggestion);
    const opened = await TrialPanel.open({ ...suggestion, change }, this.store, (config) => {
      this.suggestions.invalidate();
      const file = vscode.workspace.asRelativePath(config);
      inform(
        `Saved the change in ${file}. A proxy that runs there takes it from its next request.`,
      );
    });
    this.open?.panel.dispose();
    this.open = opened;
  }
}

export function showEvents({ events }: Suggestion): Promise<void> {
  const first = events
    .slice(0, MAX_LISTED_EVENTS)
    .flatMap(({ run, group, places }) =>
      places.slice(0, MAX_LISTED_EVENTS).map((place) => ({ run, group, place })),
    );
  return pickAmong(first, sizeOf(events));
}

function advise(suggestion: Suggestion): void {
  const message = [`${suggestion.message}.`, `${suggestion.action}.`, ...detailsOf(suggestion)];
  vscode.window
    .showInformationMessage(asText(message.join(" ")), "Show the Events")
    .then((answer) => answer && showEvents(suggestion).catch(showFailure));
}
