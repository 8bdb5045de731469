import { countOnce } from "../countOnce";
import { fieldsOf, kindsOf } from "../detailLine";
import type { EventGroup } from "../eventGroup";
import type { Run } from "../run";

/** What a click in the report asks for. Each key that is there must match, and "" is none. */
export interface Selection {
  /** A run's path. */
  run?: string;
  model?: string;
  tool?: string;
  outcome?: string;
  kind?: string;
  reason?: string;
  field?: string;
  /** All the fields that failed, and no other. */
  fields?: string;
}

/** The events that a selection can lead to. Calls that count elsewhere are left to their own run's name. */
export function groupsIn(
  runs: readonly Run[],
): { run: Run; group: EventGroup; repeated: boolean }[] {
  const { includes } = countOnce(runs);
  return runs.flatMap((run) =>
    run.log.groups.map((group) => ({ run, group, repeated: !includes(run, group.agentId) })),
  );
}

/** For each key of a selection, the values that select this group. */
export function facetsOf(run: Run, { detail }: EventGroup): Record<keyof Selection, string[]> {
  return {
    run: [run.path],
    model: [detail.model],
    tool: [detail.tool],
    outcome: [detail.outcome],
    kind: kindsOf(detail).map((kind) => kind ?? ""),
    reason: [detail.reason ?? ""],
    field: fieldsOf(detail),
    fields: [fieldsOf(detail).join(", ")],
  };
}

export function isSelected(selection: Selection, run: Run, group: EventGroup): boolean {
  return Object.entries(facetsOf(run, group)).every(([key, values]) => {
    const wanted = selection[key as keyof Selection];
    return wanted === undefined || values.includes(wanted);
  });
}
