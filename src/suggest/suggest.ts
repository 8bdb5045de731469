import { groupBy } from "../core/collections";
import type { Problem } from "../io/problem";
import type { Project } from "../project/project";
import { groupsIn } from "../runs/report/selection";
import type { Run } from "../runs/run";
import { type RunGroup, sizeOf } from "./eventSet";
import { stillRefused } from "./rejudge";
import { proposeAliases } from "./rules/aliases";
import { proposeForCutOffs } from "./rules/cutOffs";
import { proposeForPlaceholders } from "./rules/placeholders";
import { proposeForTextCalls } from "./rules/textCalls";
import { configPathOf, contextOf, projectFolderOf } from "./runProject";
import { readSample } from "./sample";
import type { Proposal } from "./suggestion";
import { countsOf, type TrialCounts, tryChange } from "./trial";

export interface Suggestion extends Proposal {
  /** The project's folder, and the toolmend.json that the change would go into. */
  folder: string;
  config: string;
  /** Undefined where there is no change to try. */
  trial: TrialCounts | undefined;
}

export interface Suggested {
  /** Those with the most calls first. */
  suggestions: Suggestion[];
  /** Each toolmend.json that cannot be read. Nothing is suggested for it, since it may hold anything. */
  problems: Problem[];
  /** The project files that were looked for. A change to one may change all this. */
  consulted: string[];
}

const RULES = [proposeAliases, proposeForTextCalls, proposeForCutOffs, proposeForPlaceholders];
const MAX_SUGGESTIONS = 20;

/** What to change, by the events of `runs`, which must have been read. `folders` are the user's own. */
export async function suggest(
  runs: readonly Run[],
  project: Project,
  folders: readonly string[],
): Promise<Suggested> {
  const suggestions: Suggestion[] = [];
  const problems: Problem[] = [];
  const consulted: string[] = [];
  const byFolder = groupBy(groupsOnce(runs), ({ run }) => projectFolderOf(run, folders));
  for (const [folder, groups] of byFolder) {
    const context = contextOf(project, folder);
    const config = configPathOf(context);
    const sample = await readSample(groups, project);
    const refused = stillRefused(sample.calls, context.settings);
    const proposals = RULES.flatMap((rule) => rule({ groups, sample, refused, context }));
    const usable = proposals.filter(({ change }) => !change || !context.unusable);
    if (context.unusable && proposals.length > 0 && !problems.some(({ file }) => file === config)) {
      const message = `${context.unusable} No change to it is suggested until it is mended.`;
      problems.push({ file: config, line: 1, message });
    }
    for (const proposal of usable.sort(mostCallsFirst).slice(0, MAX_SUGGESTIONS)) {
      const { change, tool } = proposal;
      const calls = sample.calls.filter(({ event }) => mayConcern(tool, event));
      const trial = change && countsOf(tryChange(calls, context.settings, change));
      suggestions.push({ ...proposal, folder, config, trial });
    }
    consulted.push(...context.consulted);
  }
  return { suggestions: suggestions.sort(mostCallsFirst), problems, consulted };
}

export function groupsOnce(runs: readonly Run[]): RunGroup[] {
  return groupsIn(runs).filter(({ repeated }) => !repeated);
}

/** Whether a change for `tool` can alter these events. A name that led to no tool may then lead to it. */
export function mayConcern(tool: string | undefined, { group: { detail } }: RunGroup): boolean {
  return [undefined, detail.tool].includes(tool) || detail.reason === "unknown-tool";
}

function mostCallsFirst(a: Proposal, b: Proposal): number {
  return sizeOf(b.events) - sizeOf(a.events);
}
