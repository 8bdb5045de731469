import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Problem } from "../../io/problem";
import type { Project } from "../../project/project";
import type { Source } from "../../project/sources";
import { DraftRun } from "../../runs/draftRun";
import { runsIn } from "../../runs/findRuns";
import { LogDigest } from "../../runs/logDigest";
import type { WorkerCounters } from "../../runs/runWriter";
import { AsLoggedNotes } from "../asLogged";
import { wantsSchema } from "../call";
import { checkFiles } from "../checkFiles";
import { countCall, emptyCounts, type ImportResult, problemsOf } from "../summary";
import { timeOf } from "./callTime";
import { type HeldCall, toHeld, writeConversation } from "./follow/heldCall";
import { Timeline } from "./follow/timeline";
import { type ImportedRun, ImportedRuns } from "./importedRuns";
import { noSavings } from "./savings";

export interface Imported extends ImportResult {
  /** The newest of `folders`. Undefined if no call could be checked. */
  folder: string | undefined;
  /** The runs that hold the calls, oldest first. */
  folders: string[];
  /** Those of them that are new. */
  written: string[];
  problems: Problem[];
}

interface ImportOptions {
  runsFolder: string;
  /** Whose sessions the logs are. */
  agent?: string;
  onBytes?(count: number): void;
  /** Called before the first file is written. */
  onDraft?(draft: DraftRun): void;
}

interface ImportedLog {
  name: string;
  run: ImportedRun;
  /** Of its latest call that had one. */
  time?: number;
  /** By whether their calls are from history. */
  workers: Map<boolean, WorkerCounters>;
}

/** A document's calls all come at once, and Ctrl-C is seen only between turns of the event loop. */
const CALLS_A_TURN = 500;

/** Turns logs into new run folders, each of which appears whole. If it throws, nothing stays. */
export async function importLogs(
  project: Project,
  sources: readonly Source[],
  options: ImportOptions,
): Promise<Imported> {
  const draft = new DraftRun(options.runsFolder);
  try {
    return await importInto(project, sources, draft, options);
  } finally {
    draft.discard();
  }
}

async function importInto(
  project: Project,
  sources: readonly Source[],
  draft: DraftRun,
  { runsFolder, agent, onBytes, onDraft }: ImportOptions,
): Promise<Imported> {
  const summary = emptyCounts();
  const savings = noSavings();
  const problems: Problem[] = [];
  const asLogged = new AsLoggedNotes();
  let lacksSchemas = false;
  const earlierRuns = await runsIn(runsFolder);
  const earlier = earlierRuns.flatMap((run) => run.file?.sources ?? []);
  const runs = new ImportedRuns(draft, earlierRuns, agent);

  const digests = new Map(
    sources.map((source): [Source, LogDigest] => {
      const digest = new LogDigest(earlier);
      return [{ ...source, stream: digest.read(source) }, digest];
    }),
  );
  const logs = new Map<Source, ImportedLog>();
  const logOf = (source: Source, time: number | undefined): ImportedLog => {
    if (runs.isEmpty) onDraft?.(draft);
    const log: ImportedLog = logs.get(source) ?? {
      run: runs.runFor(time),
      name: freeName(basename(source.path), logs.values()),
      workers: new Map(),
    };
    logs.set(source, log);
    log.time = time ?? log.time;
    log.run.include(time);
    return log;
  };
  const timeline = new Timeline<HeldCall>();
  let written = 0;
  const writeHeld = async (): Promise<void> => {
    for (const conversation of timeline.take()) {
      for (const _call of writeConversation(conversation, savings)) {
        if (++written % CALLS_A_TURN === 0) await setImmediate();
      }
    }
  };

  const parts = checkFiles(project, [...digests.keys()], onBytes, timeline.see.bind(timeline));
  for await (const { source, calls, findings } of parts) {
    problems.push(...problemsOf(source.path, findings));
    for (const call of calls) {
      countCall(summary, call);
      if (summary.calls % CALLS_A_TURN === 0) await setImmediate();
      lacksSchemas ||= wantsSchema(call);
      asLogged.add(call);
      const ownTime = timeOf(call);
      const log = logOf(source, ownTime);
      const { run, name, time } = log;
      run.hasVerdicts ||= call.verdict.outcome !== "unchecked";
      const origin = `${name}:${call.record.lineAt(call.path) + 1}`;
      const { held, length } = toHeld(
        call,
        { writer: run.writer, worker: workerOf(log, call.history) },
        { origin, time, isOwnTime: ownTime !== undefined },
      );
      timeline.hold(held, call.turn, source.path, length);
    }
    if (timeline.isFull) await writeHeld();
  }
  await writeHeld();

  const importedBefore: string[] = [];
  for (const [source, { name, run }] of logs) {
    const log = digests.get(source)?.finish(name);
    if (!log) continue;
    run.logs.push(log);
    const isKnown = log.grewFrom.length > 0 || earlier.some((known) => known.sha256 === log.sha256);
    if (isKnown) importedBefore.push(name);
  }
  const folders = await runs.publish(sources);
  return {
    folder: folders.at(-1),
    folders,
    written: folders.filter((folder) => !earlierRuns.some(({ path }) => path === folder)),
    summary,
    ...savings,
    importedBefore,
    lacksSchemas,
    notes: asLogged.list(),
    problems,
  };
}

function workerOf({ run, name, time, workers }: ImportedLog, history: boolean): WorkerCounters {
  const names = {
    step: history ? "history" : "replay",
    agentId: name,
    history: history || undefined,
  };
  const worker = workers.get(history) ?? run.writer.addWorker(names, time);
  workers.set(history, worker);
  return worker;
}

/** A log's name is what ties it to its worker runs, and logs of two folders may share one. */
function freeName(wanted: string, logs: Iterable<ImportedLog>): string {
  const taken = new Set(Array.from(logs, ({ name }) => name));
  let name = wanted;
  for (let times = 2; taken.has(name); times++) name = `${wanted} (${times})`;
  return name;
}
