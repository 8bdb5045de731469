import type { Suggestion } from "./suggest";
import { describeCorrections, describeTrial } from "./trial";

/** All that there is to say of a suggestion after its message and its action, a sentence an entry. */
export function detailsOf({ trial, sampled, advice }: Suggestion): string[] {
  return [
    ...(trial ? [describeTrial(trial), describeCorrections(trial) ?? []].flat() : []),
    ...(sampled ? ["The count is from a sample of the captured calls."] : []),
    ...advice,
  ];
}

/** The same from one reading of the runs to the next, while the count rises. */
export function suggestionKey({ config, kind, tool, change, events }: Suggestion): string {
  const model = kind === "text-calls" ? events[0]?.group.detail.model : undefined;
  return JSON.stringify([config, kind, tool, model, change]);
}
