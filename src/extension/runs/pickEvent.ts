import * as vscode from "vscode";
import { plural } from "../../core/json";
import { describeDetail } from "../../runs/detailLine";
import { isOnlyObserved } from "../../runs/follow/summary";
import { describeEnd } from "../../runs/follow/words";
import { groupsIn, isSelected, type Selection } from "../../runs/report/selection";
import type { Run, RunEvent } from "../../runs/run";
import { pickUnlessSole } from "../questions";
import { asText, inform } from "../ui";
import { eventsIn } from "./tree";

export const MAX_LISTED_EVENTS = 2000;

/** Lists the events behind a click in the report, and opens the conversation of the one that is picked. */
export async function pickEvent(runs: readonly Run[], selection: Selection): Promise<void> {
  const selected = groupsIn(runs).filter(
    ({ run, group, repeated }) => (!repeated || selection.run) && isSelected(selection, run, group),
  );
  const events = eventsIn(selected);
  if (events.length === 0) {
    return inform("No event matches. These figures come from run.json alone.");
  }
  return pickAmong(events, events.length);
}

/** `events` are the first of `total`. */
export async function pickAmong(events: readonly RunEvent[], total: number): Promise<void> {
  const items = events.slice(0, MAX_LISTED_EVENTS).map((event) => {
    const { detail } = event.group;
    return {
      event,
      label: `$(${detail.outcome === "invalid" ? "circle-slash" : "wrench"}) ${asText(detail.tool)}`,
      description: asText(
        `${describeDetail(detail)} · ${describeEnd(event, isOnlyObserved(event.run))}`,
      ),
      detail: asText(`${detail.model} · ${event.run.id}, line ${event.place.line}`),
    };
  });
  const placeHolder =
    items.length < total ? `The first ${items.length} of ${total} events` : plural(total, "event");
  const options = { matchOnDescription: true, matchOnDetail: true };
  const { event } = await pickUnlessSole(items, placeHolder, options);
  await vscode.commands.executeCommand("toolmend.runs.openEvent", event);
}
