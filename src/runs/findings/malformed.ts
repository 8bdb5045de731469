import { groupBy } from "../../core/collections";
import type { CutOff } from "../../core/types";
import type { CountedRuns } from "../countOnce";
import type { EventGroup, IndexedEvent } from "../eventGroup";
import { causeKeyOf, costliestCauses, isRefusal, wasRefused } from "../follow/summary";
import { describeFault } from "../follow/words";
import type { Run } from "../run";
import { CUT_OFF_CAUSES } from "./endings";
import type { Example, FailureGroup } from "./findings";

interface Refusals {
  run: Run;
  group: EventGroup;
  /** What ended their replies, where that is their cause. */
  ending?: (typeof CUT_OFF_CAUSES)[CutOff];
}

/** Refused calls, from the events, which every run has. In a run with no steps, they show the bad endings too. */
export function malformedCalls({ runs, includes }: CountedRuns): FailureGroup[] {
  const refusals = runs.flatMap((run) =>
    run.log.groups
      .filter((group) => isRefusal(group) && includes(run, group.agentId))
      .flatMap((group) => byEnding(run, group))
      .filter(({ ending }) => !ending || !run.hasSteps),
  );
  const keyOf = ({ group, ending }: Refusals): string => causeKeyOf(group) + ending?.message;
  return [...groupBy(refusals, keyOf).values()].flatMap((own) => findingOf(own) ?? []);
}

function byEnding(run: Run, group: EventGroup): Refusals[] {
  const { reason } = group.detail;
  if (reason !== "truncated" && reason !== "aborted") return [{ run, group }];
  const usual = reason === "aborted" ? "interrupted" : "token-limit";
  const parts = groupBy(group.events, ({ cutOff }) => CUT_OFF_CAUSES[cutOff ?? usual]);
  return [...parts].map(([ending, events]) => ({ run, group: { ...group, events }, ending }));
}

function findingOf(own: readonly Refusals[]): FailureGroup | undefined {
  const [cause] = costliestCauses(own.map(({ group }) => group));
  if (!cause) return undefined;
  const { tool, reason = "", fields, refusals: count, costed, turns, tokens } = cause;
  const { cause: kind = "malformed", message = describeFault(cause) } = own[0]?.ending ?? {};
  const examples = (): Example[] =>
    own.flatMap(({ run, group }) =>
      group.events.filter(wasRefused).map((place) => exampleOf(run, { group, place })),
    );
  const touched = own.flatMap(({ run, group }): unknown[] =>
    run.hasSteps
      ? group.events.map((place) => exampleOf(run, { group, place }).conversation)
      : [JSON.stringify([run.path, group.step, group.agentId, group.workerRun])],
  );
  return {
    cause: kind,
    tool,
    message,
    count,
    inferred: 0,
    costed,
    turns,
    tokens,
    examples,
    conversations: new Set(touched).size,
    recovered: cause.unknown < count ? cause.recovered : undefined,
    neverRecovered: cause.abandoned,
    weight: kind === "aborted" ? 0 : (turns ?? 0) + count - (turns ? costed : 0),
    selection: { outcome: "invalid", tool, reason, fields: fields.join(", ") },
  };
}

export function exampleOf(run: Run, event: IndexedEvent): Example {
  const { index } = run.steps;
  const step = index.byEvent.get(event.place.eventId);
  return { run, event, step, conversation: index.get(step?.conversation) };
}
