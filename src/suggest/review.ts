import { equalJson } from "../core/json";
import type { Settings } from "../core/types";
import { changeConfig, type FileChange, mergedWith } from "../generate/configEdits";
import { applyEdits } from "../json/edits";
import type { Project } from "../project/project";
import { mergeSettings } from "../project/settings";
import { countedSlices, countOnce } from "../runs/countOnce";
import type { Run } from "../runs/run";
import { tally } from "../runs/tally";
import { sizeOf, wholeGroups } from "./eventSet";
import { configPathOf, contextOf } from "./runProject";
import { readSample } from "./sample";
import { groupsOnce, mayConcern } from "./suggest";
import { type Trial, tryChange } from "./trial";

/** A change to a project's toolmend.json, as that file is now. */
export type ChangeReview = { config: string } & (
  | { is: "broken"; cause: string }
  | { is: "in-force" }
  | {
      is: "ready";
      /** The file's text. Undefined if there is none yet. */
      before: string | undefined;
      after: string;
      edit: FileChange;
      runs: number;
      trial: Trial;
      unknown: Untried;
    }
);

export type ReadyReview = Extract<ChangeReview, { is: "ready" }>;

/** The calls of which a trial says nothing. */
export interface Untried {
  /** Undefined where some run does not count them. */
  valid: number | undefined;
  /** Their events lack the arguments, or their schema is gone. */
  uncaptured: number;
  beyondSample: number;
}

export interface WantedChange {
  folder: string;
  /** Undefined where it concerns every tool. */
  tool: string | undefined;
  change: Settings;
}

/** Tries a change on `runs`, which should be all that the file applies to, with their events read. */
export async function reviewChange(
  { folder, tool, change }: WantedChange,
  runs: readonly Run[],
  project: Project,
): Promise<ChangeReview> {
  const groups = groupsOnce(runs).filter((group) => mayConcern(tool, group));
  const { calls, leftOut } = await readSample(groups, project);

  // Nothing is awaited from here on, so the settings and the text are of one version of the file.
  const context = contextOf(project, folder);
  const { settings, unusable } = context;
  const config = configPathOf(context);
  const key = Object.keys(change)[0] as keyof Settings;
  const edit = !unusable && changeConfig(project.workspace, config, key, mergedWith(key, change));
  if (!edit) return { config, is: "broken", cause: unusable ?? "It cannot be read." };
  const written = (value: Settings): unknown => JSON.parse(JSON.stringify(value));
  if (equalJson(written(mergeSettings(settings, change)), written(settings))) {
    return { config, is: "in-force" };
  }
  const file = project.workspace.read(config);
  const before = "text" in file ? file.text : undefined;
  return {
    config,
    is: "ready",
    before,
    edit,
    after: "create" in edit ? edit.create : applyEdits(before ?? "", edit.edits),
    runs: countOnce(runs).runs.length,
    trial: tryChange(calls, settings, change),
    unknown: {
      valid: validCalls(runs, tool),
      uncaptured: sizeOf(wholeGroups(groups)) - leftOut - calls.length,
      beyondSample: leftOut,
    },
  };
}

function validCalls(runs: readonly Run[], tool: string | undefined): number | undefined {
  const slices = countedSlices(countOnce(runs)).filter(
    (slice) => (tool ?? slice.tool) === slice.tool,
  );
  const { rate } = tally(slices);
  if (rate?.repaired === undefined || slices.some(({ calls }) => calls === undefined)) {
    return undefined;
  }
  return rate.calls - rate.refused - rate.repaired;
}
