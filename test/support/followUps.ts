import { findRuns, readAllEvents } from "../../src/runs/findRuns";
import { isOnlyObserved } from "../../src/runs/follow/summary";
import { describeEnd } from "../../src/runs/follow/words";
import { statsOf } from "../../src/runs/stats";

/** The stats of the runs at `path`, with the words for how each event ended and its sequel, in the file's order. */
export async function followed(path) {
  const runs = await findRuns(path);
  await readAllEvents(runs);
  const events = runs
    .flatMap((run) =>
      run.log.groups.flatMap((group) =>
        Array.from(group.events, (place) => ({ run, group, place })),
      ),
    )
    .sort((a, b) => a.place.line - b.place.line);
  return {
    ...statsOf(runs),
    events,
    ends: events.map((event) => describeEnd(event, isOnlyObserved(event.run))),
    sequels: events.map(({ place }) => place.sequel),
  };
}
