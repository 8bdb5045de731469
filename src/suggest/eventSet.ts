import type { EventGroup, EventPlace } from "../runs/eventGroup";
import type { Run, RunEvent } from "../runs/run";

export interface RunGroup {
  run: Run;
  group: EventGroup;
}

/** Some events of a group. A list of these shares the groups' own lists, which may hold millions. */
export interface GroupPart extends RunGroup {
  places: readonly EventPlace[];
}

export function wholeGroups(groups: readonly RunGroup[]): GroupPart[] {
  return groups.map(({ run, group }) => ({ run, group, places: group.events }));
}

export function partsOf(events: readonly RunEvent[]): GroupPart[] {
  return events.map(({ run, group, place }) => ({ run, group, places: [place] }));
}

export function sizeOf(parts: readonly GroupPart[]): number {
  return parts.reduce((sum, { places }) => sum + places.length, 0);
}
