import { plural } from "../../core/json";
import { type Problem, UserError } from "../../io/problem";
import type { Project } from "../../project/project";
import type { Source } from "../../project/sources";
import { DraftRun } from "../../runs/draftRun";
import { EarlierCalls } from "../../runs/earlierCalls";
import { runsIn } from "../../runs/findRuns";
import type { Run } from "../../runs/run";
import type { ImportResult } from "../summary";
import { ImportedRuns } from "./importedRuns";
import { withRelations } from "./importedSources";
import { LogImport } from "./logImport";

export interface Imported extends ImportResult {
  /** The newest of `folders`. Undefined if no call was found. */
  folder: string | undefined;
  /** The runs that hold the calls, oldest first. */
  folders: string[];
  /** Those of them that are new. */
  written: string[];
  problems: Problem[];
  /** Files in a folder that could not be read, and may be no logs. */
  skipped: Problem[];
}

interface ImportOptions {
  runsFolder: string;
  /** Whose sessions the logs are. */
  agent?: string;
  /** Steps hold their full text. Default: true. */
  prompts?: boolean;
  onBytes?(count: number): void;
  /** Called before the first file is written. */
  onDraft?(draft: DraftRun): void;
}

/** Turns logs into new run folders, each of which appears whole. If it throws, nothing stays. */
export async function importLogs(
  project: Project,
  sources: readonly Source[],
  options: ImportOptions,
): Promise<Imported> {
  const draft = new DraftRun(options.runsFolder);
  try {
    const earlierRuns = await runsIn(options.runsFolder);
    const earlierCalls = new EarlierCalls(earlierRuns);
    return await importInto(project, sources, draft, options, earlierRuns, earlierCalls);
  } finally {
    draft.discard();
  }
}

async function importInto(
  project: Project,
  sources: readonly Source[],
  draft: DraftRun,
  options: ImportOptions,
  earlierRuns: readonly Run[],
  earlierCalls: EarlierCalls,
): Promise<Imported> {
  const { agent, prompts = true, onBytes, onDraft } = options;
  const earlierLogs = earlierRuns.flatMap((run) => run.file?.sources ?? []);
  const runs = new ImportedRuns(draft, earlierRuns, agent, prompts);
  const reading = new LogImport(sources, {
    runs,
    earlierLogs,
    earlierCalls,
    areSessions: Boolean(agent),
    onBytes,
    beforeFirstWrite: () => onDraft?.(draft),
  });
  await reading.read(project);

  const finished = reading.finish();
  const sameBytes = new Set(finished.flatMap(({ log }) => [log.sha256, ...log.grewFrom]));
  const importedBefore: string[] = [];
  for (const { path, run, log } of finished) {
    const source = withRelations(log, earlierCalls.relationsOf(path), sameBytes);
    run.logs.push(source);
    const isKnown =
      source.grewFrom.length > 0 ||
      source.partOf ||
      earlierLogs.some(({ sha256 }) => sha256 === log.sha256);
    if (isKnown) importedBefore.push(log.name);
  }
  const overlaps = earlierCalls.overlaps(sameBytes);
  if (overlaps.length > 0 && earlierCalls.leftTo.size === 0) {
    if (sources.some(({ stream }) => stream))
      throw new UserError(
        `some of these calls are in ${overlaps[0]?.run.id} already. Import the log as a file, so that they can be left out`,
      );
    draft.discard();
    earlierCalls.restartWithout(overlaps);
    return importInto(project, sources, draft, options, earlierRuns, earlierCalls);
  }
  const left = [...earlierCalls.leftTo].map(
    ([run, count]) => `Left out: ${plural(count, "call")} that ${run.id} has already.`,
  );
  const { summary, conversations, lacksSchemas, notes, problems, skipped } = reading;
  const folders = await runs.publish(sources);
  return {
    folder: folders.at(-1),
    folders,
    written: folders.filter((folder) => !earlierRuns.some(({ path }) => path === folder)),
    summary,
    ...conversations.savings,
    importedBefore,
    lacksSchemas,
    notes: [...left, ...notes],
    known: [...earlierCalls.leftTo.values()].reduce((sum, count) => sum + count, 0),
    problems,
    skipped,
  };
}
