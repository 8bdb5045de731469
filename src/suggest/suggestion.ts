import type { Settings } from "../core/types";
import type { FileContext } from "../project/fileContext";
import { type GroupPart, type RunGroup, sizeOf } from "./eventSet";
import type { CapturedCall, Sample } from "./sample";

/** What some calls say should change. Its texts are plain, and quote names as the model sent them. */
export interface Proposal {
  kind: "alias" | "text-calls" | "cut-off" | "placeholder";
  /** Undefined where it concerns every tool. */
  tool: string | undefined;
  /** What happened, and how often. */
  message: string;
  /** What to do, in a few words. */
  action: string;
  /** How to do it, or what to weigh first. */
  advice: string[];
  /** One setting to merge into toolmend.json. Undefined where the change lies elsewhere. */
  change: Settings | undefined;
  /** The calls that it counts. */
  events: GroupPart[];
  /** Only a sample was read, so there may be more. */
  sampled: boolean;
}

/** All that is known of one project's calls. */
export interface Evidence {
  groups: readonly RunGroup[];
  sample: Sample;
  /** Those of the sample that were refused in their run, and still would be. */
  refused: readonly CapturedCall[];
  /** The project as it is now, which may not be as it was for the runs. */
  context: FileContext;
}

export function howOften({ events, sampled }: Pick<Proposal, "events" | "sampled">): string {
  const count = sizeOf(events);
  return `${sampled ? "at least " : ""}${count === 1 ? "once" : `${count} times`}`;
}
