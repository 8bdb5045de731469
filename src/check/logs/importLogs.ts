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
import { type RecordPlace, timeOf } from "./callTime";
import { type HeldCall, toHeld } from "./follow/heldCall";
import { ImportedConversations } from "./follow/importedConversations";
import { Timeline } from "./follow/timeline";
import { type ImportedRun, ImportedRuns } from "./importedRuns";
import { holdsOwnSpans, OwnSpans } from "./ownSpans";

export interface Imported extends ImportResult {
  /** The newest of `folders`. Undefined if no call was found. */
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
  /** Steps hold their full text. Default: true. */
  prompts?: boolean;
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
  { runsFolder, agent, prompts = true, onBytes, onDraft }: ImportOptions,
): Promise<Imported> {
  const summary = emptyCounts();
  const problems: Problem[] = [];
  const asLogged = new AsLoggedNotes();
  let lacksSchemas = false;
  const earlierRuns = await runsIn(runsFolder);
  const earlier = earlierRuns.flatMap((run) => run.file?.sources ?? []);
  const runs = new ImportedRuns(draft, earlierRuns, agent, prompts);

  const digests = new Map(sources.map(({ path }) => [path, new LogDigest(earlier)]));
  const names = new LogNames();
  const logs = new Map<string, ImportedLog>();
  const logOf = (path: string, time: number | undefined): ImportedLog => {
    if (runs.isEmpty) onDraft?.(draft);
    const log: ImportedLog = logs.get(path) ?? {
      run: runs.runFor(time),
      name: names.of(path),
      workers: new Map(),
    };
    logs.set(path, log);
    return log;
  };
  const originOf = (file: string, { record, path }: RecordPlace): string =>
    `${names.of(file)}:${record.lineAt(path) + 1}`;
  const timeline = new Timeline<HeldCall>(originOf);
  const conversations = new ImportedConversations((file, time) => {
    const { run, name } = logOf(file, time);
    return { writer: run.writer, name };
  });
  let written = 0;
  const writeHeld = async (all: boolean): Promise<void> => {
    for (const part of timeline.take(all)) {
      for (const _reply of conversations.write(part)) {
        if (++written % CALLS_A_TURN === 0) await setImmediate();
      }
    }
  };

  const read = sources.map((source) => ({
    ...source,
    stream: digests.get(source.path)?.read(source),
  }));
  const others: Source[] = [];
  const spans = new OwnSpans();
  let spansFile: string | undefined;
  for (const [at, source] of read.entries()) {
    const isOwn = !agent && !sources[at]?.stream && (await holdsOwnSpans(source.path));
    if (!isOwn || !source.stream) {
      others.push(source);
      continue;
    }
    await spans.read(source.path, source.stream);
    spansFile ??= source.path;
    logOf(source.path, undefined);
  }
  if (spansFile !== undefined) {
    const log = logOf(spansFile, undefined);
    for (const { verdict = "unchecked", time } of spans.write(
      log.run.writer,
      workerOf(log, false),
    )) {
      summary.calls++;
      summary[verdict]++;
      log.run.addCall(time);
    }
    problems.push(...spans.problems);
  }
  for await (const part of checkFiles(project, others, onBytes, timeline)) {
    const { path } = part.source;
    problems.push(...problemsOf(path, part.findings));
    for (const call of part.calls) {
      countCall(summary, call);
      if (summary.calls % CALLS_A_TURN === 0) await setImmediate();
      lacksSchemas ||= wantsSchema(call);
      asLogged.add(call);
      const ownTime = timeOf(call);
      const log = logOf(path, ownTime);
      log.time = ownTime ?? log.time;
      log.run.addCall(ownTime);
      const { held, length } = toHeld(
        call,
        { writer: log.run.writer, worker: workerOf(log, call.history) },
        { origin: originOf(path, call), time: log.time, isOwnTime: ownTime !== undefined },
      );
      timeline.hold(held, call.turn, path, length);
    }
    if (part.isSettled) await writeHeld(false);
  }
  await writeHeld(true);

  const importedBefore: string[] = [];
  for (const { path, stream } of sources) {
    // A log of requests may have a file for each, and some of those hold only messages.
    const isPart = !agent && !runs.isEmpty && names.has(path);
    const { name, run } = logs.get(path) ?? (isPart ? logOf(path, undefined) : {});
    const log = name === undefined ? undefined : digests.get(path)?.finish(name);
    if (!run || !log) continue;
    run.logs.push({ ...log, path: stream ? undefined : path });
    const isKnown = log.grewFrom.length > 0 || earlier.some((known) => known.sha256 === log.sha256);
    if (isKnown) importedBefore.push(log.name);
  }
  const folders = await runs.publish(sources);
  return {
    folder: folders.at(-1),
    folders,
    written: folders.filter((folder) => !earlierRuns.some(({ path }) => path === folder)),
    summary,
    ...conversations.savings,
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
class LogNames {
  private readonly names = new Map<string, string>();
  private readonly taken = new Set<string>();

  has(path: string): boolean {
    return this.names.has(path);
  }

  of(path: string): string {
    let name = this.names.get(path);
    if (name !== undefined) return name;
    name = basename(path);
    for (let times = 2; this.taken.has(name); times++) name = `${basename(path)} (${times})`;
    this.names.set(path, name);
    this.taken.add(name);
    return name;
  }
}
