import type { Conversation } from "../steps/stepIndex";
import { cutPrompts } from "./cutPrompts";
import { endings } from "./endings";
import { loops } from "./loops";
import type { Finder, Occurrence } from "./occurrence";
import { toolFailures } from "./toolFailures";

const FINDERS: readonly Finder[] = [toolFailures, loops, endings, cutPrompts];

const known = new WeakMap<Conversation, { state: string; found: Occurrence[] }>();

/** All that a conversation's steps show to have gone wrong, in order. Malformed calls are found from events. */
export function occurrencesIn(conversation: Conversation, isOver: boolean): Occurrence[] {
  const state = `${conversation.steps.length} ${isOver}`;
  const kept = known.get(conversation);
  if (kept?.state === state) return kept.found;
  const found = FINDERS.flatMap((find) => find(conversation, isOver));
  found.sort((a, b) => a.steps[0].step - b.steps[0].step);
  known.set(conversation, { state, found });
  return found;
}
